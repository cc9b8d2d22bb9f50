#include "mirror/git/remote.hpp"

#include "mirror/git/history.hpp"
#include "mirror/git/program.hpp"
#include "mirror/util/url.hpp"
#include "remote_failure.hpp"

#include <fmt/core.h>

#include <array>
#include <cstdlib>
#include <utility>

namespace mirror::git {
namespace {

/// The byte count in a line such as "Receiving objects:  45% (9/20), 1.20 MiB | 300.00 KiB/s".
std::optional<std::uint64_t> received_bytes(std::string_view line) {
    const auto amount = util::words(util::cut(line, "), ").after);
    if (!line.starts_with("Receiving objects") || amount.size() < 2) {
        return std::nullopt;
    }
    const auto power = std::string_view("bKMG").find(amount[1][0]);
    const auto unit = power == std::string_view::npos ? 0 : 1ULL << (10 * power);
    return static_cast<std::uint64_t>(std::strtod(amount[0].c_str(), nullptr) * static_cast<double>(unit));
}

/// Parses a line of `git ls-remote`. It keeps branches, tags, and the refs that match `other_refs`.
void add_to_listing(Listing& listing, std::string_view line, const util::Strings& other_refs) {
    auto halves = util::cut(line, "\t");
    if (halves.after == "HEAD" && util::consume_prefix(halves.before, "ref: ")) {
        listing.set_head_target(halves.before);
        return;
    }
    if (halves.before.size() == 64 && util::is_hex(halves.before)) {
        throw util::Error("the repository uses SHA-256 object ids, which mirror does not support",
                          "Pack an archive of it as a [[file]].");
    }
    listing.add(halves.before, halves.after, other_refs);
}

constexpr std::size_t k_refspecs_per_fetch = 1000;

util::Environment upstream_environment(const Repository& workspace, const std::string& url) {
    auto environment = unattended_environment();
    for (const auto* name : {"GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR",
                             "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_NAMESPACE", "GIT_SHALLOW_FILE"}) {
        environment.unset(name);
    }
    const auto set_default = [&](std::string_view name, const std::string& value) {
        if (environment.get(name).empty() && !value.empty()) {
            environment.set(name, value);
        }
    };
    environment.set("GIT_DIR", workspace.path().string());
    environment.set("GIT_ALLOW_PROTOCOL", "https:http:git:ssh");
    // Under one byte a second for a minute is a stall.
    set_default("GIT_HTTP_LOW_SPEED_LIMIT", "1");
    set_default("GIT_HTTP_LOW_SPEED_TIME", "60");
    // Git ignores HTTP_PROXY and the CA variables below, but users set them for every download.
    set_default("http_proxy", environment.get("HTTP_PROXY"));
    const auto is_configured = [&](const util::Strings& query) {
        util::Command command{{program(), "config"}, environment};
        command.arguments.insert(command.arguments.end(), query.begin(), query.end());
        return util::run(command).status == 0;
    };
    const auto roots = environment.first_of({"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"});
    if (!roots.empty() && environment.get("GIT_SSL_CAINFO").empty() &&
        !is_configured({"--global", "--get-regexp", "^http.*sslcainfo$"})) {
        environment.set("GIT_SSL_CAINFO", roots);
    }
    if (!url.starts_with("http") && environment.get("GIT_SSH").empty() &&
        !is_configured({"core.sshCommand"})) {
        set_default("GIT_SSH_COMMAND", "ssh -oBatchMode=yes -oConnectTimeout=30 -oServerAliveInterval=20");
    }
    return environment;
}

} // namespace

Remote::Remote(const Repository& workspace, std::string url, std::stop_token stop, OnProgress on_progress)
    : m_workspace(workspace.path()), m_url(std::move(url)),
      m_environment(upstream_environment(workspace, m_url)), m_stop(std::move(stop)),
      m_on_progress(std::move(on_progress)) {}

Remote::Remote(const Repository& workspace, std::string url, util::Environment environment,
               std::stop_token stop, OnProgress on_progress)
    : m_workspace(workspace.path()), m_url(std::move(url)), m_environment(std::move(environment)),
      m_stop(std::move(stop)), m_on_progress(std::move(on_progress)) {
    m_environment.set("GIT_DIR", m_workspace.string());
}

void Remote::add_setting(const std::string& key, const std::string& value) {
    // Not in the arguments, where other users could read it.
    const auto others = m_environment.get("GIT_CONFIG_PARAMETERS");
    m_environment.set("GIT_CONFIG_PARAMETERS",
                      fmt::format("{}{}'{}'", others, others.empty() ? "" : " ",
                                  util::replace_all(key + '=' + value, "'", R"('\'')")));
}

void Remote::add_header(const std::string& header) {
    add_setting("http.extraHeader", header);
}

util::Strings Remote::keys_like(const std::string& pattern) const {
    const auto listing = attempt({"config", "--null", "--get-regexp", pattern}, m_environment, {}).output;
    util::Strings keys;
    for (const auto setting : util::split(listing, '\0')) {
        if (!setting.empty()) {
            keys.emplace_back(util::cut(setting, "\n").before);
        }
    }
    return keys;
}

Remote::Route Remote::route() const {
    const auto expanded = attempt({"ls-remote", "--get-url", m_url}, m_environment, {});
    require_remote_success(expanded);
    Route route;
    route.url = util::trim(expanded.output);
    for (std::string_view key : keys_like(R"(^url\..*\.insteadof$)")) {
        util::consume_prefix(key, "url.");
        util::consume_suffix(key, ".insteadof");
        route.rewrite_targets.emplace_back(key);
    }
    if (const auto url = util::Url::parse_http(route.url)) {
        const auto found = attempt({"config", "--get-urlmatch", "http.proxy", url->str()}, m_environment, {});
        if (found.status == 0 && !found.output.empty()) {
            route.proxy = util::trim(found.output);
        }
    }
    return route;
}

void Remote::force_proxy(const std::string& proxy) {
    // A setting for one URL outranks the general one.
    for (const auto& key : keys_like(R"(^http\..*\.proxy$)")) {
        add_setting(key, proxy);
    }
    add_setting("http.proxy", proxy);
    m_environment.unset("no_proxy");
    m_environment.unset("NO_PROXY");
    if (const auto url = util::Url::parse_http(proxy); url && !url->is_https() && !url->user_info.empty()) {
        m_environment.set("GIT_HTTP_PROXY_AUTHMETHOD", "basic");
        // Or git would have the user's helper store the proxy's login.
        add_setting(fmt::format("credential.http://{}.helper", url->authority()), "");
    }
}

Listing Remote::list(const util::Strings& other_refs) const {
    // Only git knows whether a helper or .netrc supplied a password; its trace of the headers tells.
    const auto trace = m_workspace / "headers.trace";
    auto environment = m_environment;
    environment.set("GIT_TRACE_CURL", trace.string());
    environment.set("GIT_TRACE_CURL_NO_DATA", "1");
    environment.unset("GIT_TRACE_REDACT");

    util::Strings arguments = {"ls-remote", m_url};
    if (version_at_least(2, 8)) {
        arguments.insert(arguments.begin() + 1, "--symref");
    }
    Listing listing;
    // Git carries on if it cannot write the trace, and credentials would then go unnoticed.
    const auto require_trace = [&](std::string_view line) {
        if (line.starts_with("warning: unable to write trace") ||
            (line.starts_with("warning: could not open") && util::contains(line, "for tracing"))) {
            throw util::Error(
                fmt::format("cannot write {}: {}", trace.string(), line.substr(line.rfind(": ") + 2)),
                "Check that the store's disk has room.", util::Error::Kind::local);
        }
    };
    run(arguments, environment,
        {.on_output = util::by_record("\n", [&](auto line) { add_to_listing(listing, line, other_refs); }),
         .on_errors = util::by_record("\n", require_trace)});
    listing.finish();

    const auto url = util::Url::parse(m_url);
    listing.credentials = !url || url->scheme == "ssh" || !url->user_info.empty() ||
                          util::contains(util::to_lower(util::try_read_file(trace).value_or("")),
                                         "send header: authorization:");
    fs::remove(trace);
    if (!listing.credentials && url->scheme.starts_with("http") && !version_at_least(2, 10)) {
        // This git lacks GIT_TRACE_CURL. Curl's trace mixes with git's errors, so it needs its own run.
        environment.set("GIT_CURL_VERBOSE", "1");
        run({"ls-remote", m_url, "HEAD"}, environment,
            {.on_errors = util::by_record("\n", [&](std::string_view line) {
                 listing.credentials |= util::to_lower(line).starts_with("authorization:");
             })});
    }
    return listing;
}

void Remote::fetch(const std::vector<Want>& wants, const std::string& depth) const {
    std::map<std::string, std::string> name_by_id;
    for (const auto& want : wants) {
        name_by_id.emplace(want.id, want.name);
    }
    util::Strings refspecs;
    for (const auto& [id, name] : name_by_id) {
        refspecs.push_back(fmt::format("+{}:{}{}", name, k_fetched_prefix, id));
        if (refspecs.size() == k_refspecs_per_fetch || id == name_by_id.rbegin()->first) {
            fetch_refspecs(std::exchange(refspecs, {}), depth);
        }
    }
}

bool Remote::fetch_ids(const util::Strings& ids, const std::string& depth,
                       const util::Sink& on_message) const {
    if (!version_at_least(2, 29)) {
        return false;
    }
    if (ids.empty()) { // With no refspec, git would fetch HEAD.
        return true;
    }
    const auto outcome =
        attempt_fetch({"--stdin", "--no-write-fetch-head", m_url}, depth, on_message, as_lines(ids));
    if (outcome.status != 0 && would_any_request_fail(outcome)) {
        throw remote_failure(outcome);
    }
    return outcome.status == 0;
}

void Remote::fetch_branches_and_tags(const std::string& depth) const {
    fetch_refspecs({"+refs/heads/*:refs/upstream/heads/*", "+refs/tags/*:refs/upstream/tags/*"}, depth);
}

void Remote::fetch_as_mirror(const util::Sink& on_message) const {
    fetch_refspecs({"+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"}, "--prune", on_message);
}

void Remote::fetch_refspecs(const util::Strings& refspecs, const std::string& option,
                            const util::Sink& on_message) const {
    util::Strings arguments = {m_url};
    arguments.insert(arguments.end(), refspecs.begin(), refspecs.end());
    require_remote_success(attempt_fetch(arguments, option, on_message, {}));
}

util::Outcome Remote::attempt_fetch(const util::Strings& last_arguments, const std::string& option,
                                    const util::Sink& on_message, std::string_view input) const {
    util::Strings arguments = {"fetch", "--progress", "--no-tags", "--no-recurse-submodules",
                               "--update-shallow"};
    if (!option.empty()) {
        arguments.push_back(option);
    }
    arguments.insert(arguments.end(), last_arguments.begin(), last_arguments.end());
    const auto on_line = [&](std::string_view line) {
        if (on_message) {
            on_message(line);
        } else if (const auto bytes = received_bytes(line); bytes && m_on_progress) {
            // Git knows only how many objects are to come, not how large they are.
            const auto percent =
                util::parse_number(util::trim(util::cut(util::cut(line, ":").after, "%").before)).value_or(0);
            m_on_progress(*bytes, percent == 0 ? 0 : *bytes * 100 / percent);
        }
    };
    return attempt(arguments, m_environment, {.input = input, .on_errors = util::by_record("\r\n", on_line)});
}

void Remote::run(const util::Strings& arguments, const util::Environment& environment,
                 util::RunOptions options) const {
    require_remote_success(attempt(arguments, environment, std::move(options)));
}

util::Outcome Remote::attempt(const util::Strings& arguments, const util::Environment& environment,
                              util::RunOptions options) const {
    // These override settings of the user's that would run programs, or change what a fetch keeps.
    constexpr std::array k_settings = {"core.hooksPath=/dev/null", "gc.auto=0",
                                       "maintenance.auto=false",   "fetch.writeCommitGraph=false",
                                       "fetch.fsckObjects=false",  "fetch.unpackLimit=1",
                                       "fetch.prune=false",        "fetch.bundleURI="};
    util::Command command{{program()}, environment};
    for (const auto* setting : k_settings) {
        command.arguments.insert(command.arguments.end(), {"-c", setting});
    }
    command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
    options.stop = m_stop;
    // Git notices a stall over http and ssh, but not over its own protocol.
    if (m_url.starts_with("git://")) {
        options.longest_silence = std::chrono::seconds(
            2 * util::parse_number(environment.get("GIT_HTTP_LOW_SPEED_TIME")).value_or(0));
    }
    return util::run(command, options);
}

} // namespace mirror::git
