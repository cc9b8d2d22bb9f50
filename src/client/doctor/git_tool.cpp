#include "mirror/address/repository_url.hpp"
#include "probe.hpp"
#include "shell.hpp"
#include "tool.hpp"

#include <fmt/core.h>

#include <map>

namespace mirror::doctor {
namespace {

constexpr const char* k_usual_repository = "https://github.com/OWNER/REPO";

/// The value that wins, by key.
std::map<std::string, std::string> git_settings(const util::Command& git, const std::stop_token& stop) {
    auto command = git;
    command.arguments.insert(
        command.arguments.end(),
        {"config", "-z", "--get-regexp", R"(^(http\.(.+\.)?proxy|http\.sslcainfo|remote\..+\.proxy)$)"});
    const auto outcome = util::run(command, {.stop = stop});
    if (outcome.status > 1) {
        throw util::Error("git cannot read its configuration: " + without_logins(util::trim(outcome.errors)));
    }
    std::map<std::string, std::string> settings;
    for (const auto record : util::split(outcome.output, '\0')) {
        if (const auto halves = util::cut(record, "\n"); !record.empty()) {
            settings[std::string(halves.before)] = halves.after;
        }
    }
    return settings;
}

/// Where url.*.insteadOf sends it. Git contacts nothing for this.
std::string rewritten(util::Command git, const std::string& url, const std::stop_token& stop) {
    git.arguments.insert(git.arguments.end(), {"ls-remote", "--get-url", url});
    const auto outcome = util::run(git, {.stop = stop});
    return outcome.status == 0 ? std::string(util::trim(outcome.output)) : url;
}

/// The URL in an `http.URL.proxy` key, with its path but not its login.
std::string show_git_scope(std::string_view scope) {
    auto rest = util::cut(scope, "://").after;
    rest.remove_prefix(rest.rfind('@') + 1);
    return show_proxy(scope) + std::string(rest.substr(std::min(rest.find('/'), rest.size())));
}

void add_git_proxy(Tool& tool, const Client& client, const std::string& key, const std::string& value) {
    std::string_view scope = key;
    util::consume_suffix(scope, ".proxy");
    if (util::consume_prefix(scope, "remote.")) {
        if (!client.daemon.is_at(value)) {
            tool.remarks.push_back(
                {"git",
                 Verdict::warning,
                 fmt::format("the remote {} here bypasses the daemon: it has {}", without_logins(scope),
                             show_proxy(value)),
                 {"Remove that setting:",
                  {util::contains(key, "@") ? "git config --edit"
                                            : "git config --unset-all " + util::shell_quote(key)}}});
        }
    } else if (!util::consume_prefix(scope, "http.")) {
        tool.proxies.push_back({"http.proxy", value, client.set_up});
    } else if (const auto site = parse_proxy(scope); !site || !client.daemon.is_bypassed_for(site->host)) {
        tool.proxies.push_back(
            {fmt::format("http.{}.proxy", site ? show_git_scope(scope) : "URL"), value, client.set_up});
    }
}

/// `url` is what an insteadOf makes of the usual repository, if anything. Git rewrites only once, so the
/// set-up cannot bring that back from ssh.
void judge_rewrite(Tool& tool, const std::string& url) {
    const auto over_http = util::Url::parse_http(url);
    const auto repository = address::RepositoryUrl::parse(url);
    if (over_http && repository &&
        repository->key() == address::RepositoryUrl::parse(k_usual_repository).value().key()) {
        return;
    }
    const bool needs_network = repository && !over_http;
    tool.remarks.push_back({"git",
                            needs_network ? Verdict::failed : Verdict::warning,
                            fmt::format("an insteadOf turns {} into {}, which {}", k_usual_repository,
                                        repository ? repository->str() : without_logins(url),
                                        over_http ? "the daemon may not hold" : "bypasses the daemon"),
                            {"Remove it from git's configuration. Your own is in the file that this opens:",
                             {"git config --global --edit"}}});
}

} // namespace

Tool read_git(const Client& client, const std::string& program, const std::stop_token& stop) {
    const util::Command git = {{program}, client.environment};
    Tool tool;
    add_variable(tool.roots, client, "GIT_SSL_CAINFO");
    for (const auto& [key, value] : git_settings(git, stop)) {
        if (key == "http.sslcainfo") {
            tool.roots.push_back({"http.sslCAInfo", value, client.set_up});
        } else {
            add_git_proxy(tool, client, key, value);
        }
    }

    const auto proxy = "http://" + client.daemon.url.host_and_port();
    const auto is_through_fetch = [&](std::string_view url) {
        return util::contains(url, "/fetch/") && client.daemon.is_at(util::cut(url, "/fetch/").before);
    };
    if (const auto url = rewritten(git, k_usual_repository, stop);
        !is_through_fetch(url) && !client.daemon.is_bypassed_for("github.com")) {
        judge_rewrite(tool, url);
    }
    const auto trial = fmt::format("https://{}/doctor.git", k_trial_host);
    if (const auto url = rewritten(git, trial, stop); url == trial) {
        // No setting for a site is more specific than one for the whole URL.
        tool.trial = {program, "-c", fmt::format("http.{}.proxy={}", trial, proxy), "ls-remote", trial};
    } else if (is_through_fetch(url)) {
        tool.is_unverified = true;
        tool.roots.clear();
    }
    return tool;
}

} // namespace mirror::doctor
