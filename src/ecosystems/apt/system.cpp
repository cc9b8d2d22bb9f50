#include "system.hpp"

#include "lockstep.hpp"
#include "mirror/address/secrets.hpp"
#include "mirror/ecosystems/lock_file.hpp"

#include <fmt/core.h>

namespace mirror::ecosystems::apt {
namespace {

std::string apt_complaints(const util::Outcome& outcome) {
    // What depends on what is in the ordinary output.
    auto lines = util::words(util::cut(outcome.output, "unmet dependencies:").after);
    lines = lines.empty() ? lines : util::Strings{util::join(lines, " ")};
    for (auto line : util::split(outcome.errors, '\n')) {
        if (util::consume_prefix(line, "E: ") || util::consume_prefix(line, "W: ")) {
            lines.emplace_back(util::trim(line));
        }
    }
    return address::redact_text(lines.empty() ? util::trim(outcome.errors) : util::join(lines, "\n"));
}

/// Apt tells the two forms of a keyring apart by the extension.
std::string keyring_name(const std::string& content) {
    return util::sha256_hex(content) + (util::trim(content).starts_with("-----BEGIN") ? ".asc" : ".gpg");
}

/// Apt names a list after its URL, with an underscore for each slash.
util::Path list_beside(std::string_view list, std::string_view index, std::string_view name) {
    for (auto parts = std::ranges::count(index, '/') + 1; parts > 0; --parts) {
        list = list.substr(0, list.rfind('_'));
    }
    return fmt::format("{}_{}", list, name);
}

} // namespace

EmptySystem::EmptySystem(const AptSources& sources, const std::string& platform, model::Entry entry,
                         PackContext& context)
    : m_context(context), m_entry(std::move(entry)), m_platform(platform),
      m_root(fs::absolute(context.scratch() / ("apt-" + util::random_hex(8)))) {
    if (!util::Environment::current().find_program("apt-get")) {
        throw util::Error("apt-get is not on PATH",
                          "Pack on Debian or Ubuntu, in a container if need be. It needs no root.");
    }
    if (sources.lines.empty()) {
        throw util::Error("there are no apt sources",
                          "Give the entry its sources, or pack with a --target that has them.");
    }
    for (const auto* folder :
         {"etc/apt/apt.conf.d", "etc/apt/preferences.d", "etc/apt/sources.list.d", "etc/apt/trusted.gpg.d",
          "var/lib/apt/lists/partial", "var/cache/apt/archives/partial"}) {
        fs::create_directories(m_root / folder);
    }
    util::write_file(m_root / "status", "");
    const auto* architecture = platform == "linux-aarch64" ? "arm64" : "amd64";
    util::write_file(m_root / "target-status", status_with(context.target.apt.lockstep, architecture));
    auto settings = fmt::format(R"(Dir "{0}";
Dir::State::status "{0}/status";
Dir::Etc::trustedparts "{1}/trusted";
APT::Architecture "{2}";
APT::Architectures {{ "{2}"; }};
APT::Sandbox::User "root";
APT::Update::Error-Mode "any";
Acquire::Languages "none";
Acquire::Retries "3";
Debug::NoLocking "true";
)",
                                m_root.string(), m_keys.path().string(), architecture);
    for (const auto& foreign : sources.foreign_architectures) {
        settings += fmt::format("APT::Architectures:: \"{}\";\n", foreign);
    }
    if (m_context.is_for_cache) { // Only an offline daemon's clients are told to do without translations.
        settings += "Acquire::Languages \"en\";\n";
    }
    if (const auto roots = chosen_roots(); !roots.empty()) {
        settings += fmt::format("Acquire::https::CaInfo \"{}\";\n", roots);
    }
    util::write_file(m_root / "apt.conf", settings);
    util::write_file(m_root / "etc/apt/preferences",
                     util::replace_all(util::join(sources.preferences, "\n") + '\n', "\n.\n", "\n\n"));
    write_sources(sources);
}

void EmptySystem::write_sources(const AptSources& sources) {
    fs::create_directory(m_keys.path() / "trusted");
    for (const auto& [path, content] : sources.keys) {
        util::write_file(m_keys.path() / keyring_name(content), content);
        if (util::has(sources.trusted, path)) {
            util::write_file(m_keys.path() / "trusted" / keyring_name(content), content);
        }
    }
    std::string list;
    for (const auto& line : sources.lines) {
        auto source = Source::parse(line);
        if (!source) {
            throw util::Error(
                fmt::format("\"{}\" is not an http or https source", address::redact_text(line)),
                "Correct it in the profile.");
        }
        if (const auto keyrings = source->keyrings(); !keyrings.empty()) {
            auto names = util::words(util::replace_all(source->options["signed-by"], ",", " "));
            for (auto& name : names) {
                if (util::has(keyrings, name)) {
                    name = m_keys.path() / (sources.keys.contains(name) ? keyring_name(sources.keys.at(name))
                                                                        : "missing.gpg");
                }
            }
            source->options["signed-by"] = util::join(names, ",");
        }
        if (m_entry.is_anonymous()) {
            source->url.user_info.clear();
        }
        const auto own = source->url.str_with_user_info();
        source->url = m_context.rewritten(source->url, m_entry.access);
        m_originals[source->url.str()] = own;
        list += source->str() + '\n';
    }
    util::write_file(m_root / "etc/apt/sources.list", list, 0600);
}

util::Outcome EmptySystem::run(util::Strings arguments) const {
    auto environment = m_context.environment(m_entry.access);
    environment.set("APT_CONFIG", (m_root / "apt.conf").string());
    environment.set("LC_ALL", "C");
    for (const auto* name : {"http_proxy", "https_proxy", "no_proxy"}) { // Apt reads only this spelling.
        if (const auto value = environment.first_of({name, util::to_upper(name)}); !value.empty()) {
            environment.set(name, value);
        }
    }
    arguments.insert(arguments.begin(), "apt-get");
    return util::run({std::move(arguments), std::move(environment)}, {.stop = m_context.jobs.stop_token()});
}

util::Url EmptySystem::original(const std::string& url) const {
    const auto bare = parse_download_url(url, "apt").str();
    for (const auto& [used, own] : m_originals) {
        if (bare.starts_with(used)) {
            return util::Url::parse(own + bare.substr(used.size())).value();
        }
    }
    return util::Url::parse(url).value();
}

void EmptySystem::update(OnBadSource policy) {
    const util::Activity activity(m_context.progress, "apt, reading the indexes for " + m_platform);
    const auto outcome = run({"-q", "update"});
    if (outcome.status == 0) {
        return;
    }
    const util::Error error(
        "apt-get update failed: " + apt_complaints(outcome),
        "Check the sources and their keys; Ubuntu keeps ARM packages on another host. Give a proxy in "
        "http_proxy and a login in the source's URL, since apt's own settings are not read.");
    if (policy == OnBadSource::fail || util::trim(run({"indextargets"}).output).empty()) {
        throw util::Error(error);
    }
    auto entry = m_entry;
    entry.optional = true;
    m_context.fail(entry, "some of apt's sources", error);
}

std::vector<PinnedFile> EmptySystem::packages(const util::Strings& names, bool recommends,
                                              const model::Entry& entry) const {
    util::Activity activity(m_context.progress, "apt, resolving for " + m_platform);
    auto files = downloads(names, recommends, "status", entry);
    activity.set_result(util::count_of(files.size(), "package"));
    if (!m_context.target.apt.lockstep.empty()) {
        auto lenient = entry; // Its sources may lack what the target has from others.
        lenient.optional = true;
        m_context.attempt(lenient, "upgrades of the target's own packages", [&] {
            std::ranges::move(downloads(names, recommends, "target-status", entry),
                              std::back_inserter(files));
        });
    }
    return files;
}

std::vector<PinnedFile> EmptySystem::downloads(const util::Strings& names, bool recommends,
                                               const char* status, const model::Entry& entry) const {
    util::Strings arguments = {"--print-uris",
                               "-oDir::State::status=" + (m_root / status).string(),
                               "-qy",
                               "-oAcquire::ForceHash=SHA256",
                               "-oAPT::Cmd::Pattern-Only=true",
                               recommends ? "--install-recommends" : "--no-install-recommends",
                               "install"};
    arguments.insert(arguments.end(), names.begin(), names.end());
    const auto outcome = run(arguments);
    if (outcome.status != 0) {
        throw util::Error("apt failed: " + apt_complaints(outcome),
                          "Check the names, the versions and the sources.");
    }
    std::vector<PinnedFile> files;
    for (const auto line : util::split(outcome.output, '\n')) { // 'URL' FILE SIZE SHA256:HEX
        if (const auto url = util::cut(line.substr(line.empty() ? 0 : 1), "' ");
            line.starts_with('\'') && url.found) {
            const auto words = util::words(url.after);
            files.push_back({{entry,
                              {original(std::string(url.before))},
                              parse_pin(words.size() == 3 ? util::to_lower(words[2]) : "", entry.where),
                              {}}});
            files.back().size = words.size() < 2 ? 0 : util::parse_number(words[1]).value_or(0);
        }
    }
    return files;
}

PinnedFile EmptySystem::fetch_index(const Release& release, const std::string& name,
                                    const model::Entry& entry) const {
    std::optional<util::Error> failure;
    for (const auto& index : release.forms_of(name)) {
        // A pin would make an import refuse a later bundle, which has another file under the same name.
        PinnedFile file = {{entry, index.urls, {}, {}}};
        file.check = [expected = index.sha256](const util::FileSlice& content) {
            if (!expected.empty() && util::digest_file(content).chunks.sha256 != expected) {
                throw util::Error("it is not the index that the suite's signature covers",
                                  "The repository may be in the middle of an update. Try again.");
            }
        };
        try {
            m_context.fetch(file);
            return file;
        } catch (const util::Error& error) { // A release may list forms that the server lacks.
            if (error.kind() != util::Error::Kind::permanent) {
                throw;
            }
            failure = failure.value_or(error);
        }
    }
    throw failure.value_or(util::Error("it has no compression that mirror reads")).about(name);
}

std::vector<PinnedFile> EmptySystem::indexes(const model::Entry& entry) const {
    std::vector<PinnedFile> files;
    const auto targets = run({"indextargets", "--format", "$(URI)\t$(METAKEY)\t$(FILENAME)"}).output;
    for (const auto line : util::split(util::trim(targets), '\n')) {
        const auto fields = util::split(line, '\t');
        if (fields.size() != 3) {
            continue;
        }
        const std::string name(fields[1]);
        const auto base = fields[0].substr(0, fields[0].size() - name.size());
        const auto url_of = [&](std::string_view file) { return original(fmt::format("{}{}", base, file)); };
        std::string text;
        for (const auto* signed_file : {"InRelease", "Release", "Release.gpg"}) {
            // These are the very bytes that apt has checked.
            if (const auto path = list_beside(fields[2], name, signed_file); fs::exists(path)) {
                auto& file = files.emplace_back(PinnedFile{{entry, {url_of(signed_file)}, {}, path}});
                file.sources = {m_context.rewritten(file.urls[0], entry.access)};
                file.credentials = address::has_secrets(file.sources[0]);
                text = text.empty() ? util::read_file(path) : text;
            }
        }
        files.push_back(fetch_index(Release(url_of("Release"), text), name, entry));
    }
    return files;
}

} // namespace mirror::ecosystems::apt
