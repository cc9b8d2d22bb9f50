#include "pip.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/util/folder.hpp"

#include <fmt/core.h>

#include <utility>

namespace mirror::ecosystems::pypi {
namespace {

std::string failure_reason(const util::Outcome& outcome) {
    util::Strings reasons;
    for (auto line : util::split(outcome.errors, '\n')) {
        if (util::consume_prefix(line, "ERROR: ") && !line.starts_with("Ignored") && line != "Exception:") {
            reasons.emplace_back(line);
        }
    }
    const auto last_line = util::split(util::trim(outcome.errors), '\n').back();
    return address::redact_text(reasons.empty() ? last_line : util::join(reasons, "; "));
}

std::vector<Requirement> unmet_requirements(const util::Outcome& outcome) {
    std::vector<Requirement> unmet;
    for (const auto* text : {&outcome.errors, &outcome.output}) {
        for (const auto line : util::split(*text, '\n')) {
            for (const auto* label :
                 {"No matching distribution found for ", " depends on ", "The user requested "}) {
                // Pip writes a range as "NAME<2 and >=1".
                const auto need =
                    Requirement::parse(util::replace_all(util::cut(line, label).after, " and ", ","));
                if (need && need->location.empty()) {
                    unmet.push_back(*need);
                }
            }
        }
    }
    return unmet;
}

/// Adds the variables that the user's Python needs to start, and hides pip's own stored logins from it.
util::Environment anonymous_pip_environment(util::Environment anonymous) {
    const auto user = util::Environment::current();
    anonymous.set("PYTHONUSERBASE", user.get("HOME") + "/.local"); // Pip itself may be installed there.
    for (const auto* name : {"LANG", "LC_ALL", "PYTHONHOME", "PYTHONPATH", "PYTHONUSERBASE", "PYENV_ROOT",
                             "PYENV_VERSION", "PIP_CERT"}) {
        if (const auto value = user.get(name); !value.empty()) {
            anonymous.set(name, value);
        }
    }
    anonymous.set("PIP_CONFIG_FILE", "/dev/null"); // This also turns off the system and site settings.
    anonymous.set("PIP_NO_CACHE_DIR", "1");
    anonymous.set("PIP_KEYRING_PROVIDER", "disabled");
    anonymous.set("PYTHON_KEYRING_BACKEND", "keyring.backends.null.Keyring");
    return anonymous;
}

/// Pip would open and build a requirement that is an archive's name.
void require_no_file(const Need& need) {
    if (std::error_code absent; fs::is_regular_file(need.str(), absent) && util::contains(need.str(), ".")) {
        throw util::Error(fmt::format("\"{}\" may name a file, which pip would run", need.str()),
                          "Run mirror in a folder with no file of that name.");
    }
}

} // namespace

SolverPlaces SolverPlaces::of(const Scope& scope, const PackContext& context) {
    const auto spell = [&](const util::Url& url) {
        const auto source = context.rewritten(url, scope.entry.access);
        return scope.entry.is_anonymous() ? source.str() : source.str_with_user_info();
    };
    SolverPlaces places = {spell(scope.places.index.value()), {}, {}};
    std::ranges::transform(scope.places.extra_indexes, std::back_inserter(places.extra_indexes), spell);
    std::ranges::transform(scope.places.find_links, std::back_inserter(places.find_links), spell);
    for (const auto& folder : scope.places.folders) {
        if (fs::is_directory(folder)) {
            places.find_links.push_back(
                "file://" +
                util::replace_all(util::percent_encode(fs::absolute(folder).string()), "%2F", "/"));
        }
    }
    return places;
}

std::optional<Pip> Pip::find(PackContext& context) {
    // Like `-m pip`, except that it never runs a pip.py from the current folder, which may be untrusted.
    constexpr const char* k_start = "import sys; sys.path[:] = filter(None, sys.path); import runpy; "
                                    "runpy.run_module('pip', run_name='__main__', alter_sys=True)";
    Pip pip(context);
    for (const auto& program :
         {util::Strings{"python3", "-c", k_start}, {"pip3"}, {"pip"}, {"python", "-c", k_start}}) {
        pip.m_program = program;
        if (util::Environment::current().find_program(program[0])) {
            // It prints "pip 23.0.1 from PATH (python 3.11)".
            if (const auto outcome = pip.run(pip.command({"--version"})); outcome.status == 0) {
                pip.m_python_version = util::cut(util::cut(outcome.output, "(python ").after, ")").before;
                pip.read_settings();
                return pip;
            }
        }
    }
    return std::nullopt;
}

void Pip::read_settings() {
    const auto listing = run(command({"config", "list"})).output;
    for (const auto line : util::split(listing, '\n')) {
        const auto setting = util::cut(line, "='");
        // Values are printed as Python writes strings.
        m_settings[std::string(setting.before)] =
            util::replace_all(setting.after.substr(0, setting.after.rfind('\'')), "\\n", " ");
    }
}

util::Strings Pip::setting(std::string_view name) const {
    for (const auto* section : {":env:", "download", "install", "global"}) {
        if (const auto found = m_settings.find(fmt::format("{}.{}", section, name));
            found != m_settings.end() && !found->second.empty()) {
            return util::words(found->second);
        }
    }
    return {};
}

Places Pip::configured_places() const {
    Places places;
    for (const auto& word : setting("index-url")) {
        places.index = util::Url::parse_http(word);
    }
    for (const auto& word : setting("extra-index-url")) {
        if (auto url = util::Url::parse_http(word)) {
            places.extra_indexes.push_back(std::move(*url));
        }
    }
    for (std::string_view word : setting("find-links")) {
        if (auto url = util::Url::parse_http(word)) {
            places.find_links.push_back(std::move(*url));
        } else {
            places.folders.push_back(util::consume_prefix(word, "file://") ? util::percent_decode(word)
                                                                           : std::string(word));
        }
    }
    return places;
}

std::optional<util::Url> Pip::built_in_index() const {
    auto help = command({"download", "--help"});
    help.environment.set("COLUMNS", "10000");
    const auto text = run(help).output;
    const auto fallback = util::cut(util::cut(text, "--index-url").after, "(default ").after;
    return util::Url::parse_http(util::cut(fallback, ")").before);
}

std::optional<Pip::Failure> Pip::download(const Install& install, const Target& target,
                                          const util::Path& folder) const {
    const util::TempFolder temporary(folder.parent_path()); // A killed pip leaves its files behind.
    util::Strings arguments = {"download", "--only-binary=:all:", "--dest", folder};
    if (!target.python.empty() && target.python != m_python_version) {
        arguments.push_back("--python-version=" + target.python);
    }
    if (!install.entry.platforms.empty()) {
        for (const auto& tag : platform_tags(target)) {
            arguments.push_back("--platform=" + tag);
        }
    }
    const auto places = SolverPlaces::of(install, *m_context);
    for (const auto& list : {{places.index}, places.extra_indexes, places.find_links}) {
        for (const auto& place : list) {
            if (place.starts_with("http:")) { // Or pip would silently ignore it.
                arguments.push_back("--trusted-host=" + util::Url::parse(place).value().authority());
            }
        }
    }
    std::string constraints;
    for (const auto& need : install.constraints) {
        constraints += need.project + need.specifiers + '\n';
    }
    util::write_file(temporary.path() / "constraints.txt", constraints);
    arguments.insert(arguments.end(), {"--constraint", temporary.path() / "constraints.txt"});
    arguments.insert(arguments.end(), install.allows_prereleases ? 1 : 0, "--pre");
    arguments.insert(arguments.end(), install.places.has_index ? 0 : 1, "--no-index");
    for (const auto& need : install.needs) {
        require_no_file(need);
        arguments.push_back(need.str());
    }

    auto environment = m_context->environment(install.entry.access);
    auto download =
        command(arguments, install.entry.is_anonymous() ? anonymous_pip_environment(std::move(environment))
                                                        : std::move(environment));
    if (install.entry.access ==
        model::Access::scanned) { // A proxy in pip's settings would go round the guard.
        download.environment.set("PIP_PROXY", download.environment.get("https_proxy"));
    }
    download.environment.set("TMPDIR", temporary.path().string());
    // In the environment, since `ps` would show a password among the arguments.
    download.environment.set("PIP_INDEX_URL", places.index);
    download.environment.set("PIP_EXTRA_INDEX_URL", util::join(places.extra_indexes, " "));
    download.environment.set("PIP_FIND_LINKS", util::join(places.find_links, " "));
    if (const auto outcome = run(download); outcome.status != 0) {
        return Failure{
            util::Error("pip failed: " + failure_reason(outcome),
                        "Check the names, the versions and the index. If source distributions are involved, "
                        "install uv (pip install uv), which resolves more of them."),
            unmet_requirements(outcome)};
    }
    return std::nullopt;
}

util::Command Pip::command(const util::Strings& arguments, util::Environment environment) const {
    environment.set("PIP_NO_INPUT", "1");
    environment.set("PIP_DISABLE_PIP_VERSION_CHECK", "1");
    environment.set("NO_COLOR", "1");
    // Pip before 24.2 ignores SSL_CERT_FILE.
    if (const auto roots = environment.first_of({"REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"});
        !roots.empty()) {
        environment.set("REQUESTS_CA_BUNDLE", roots);
    }
    util::Command result{m_program, std::move(environment)};
    result.arguments.insert(result.arguments.end(), arguments.begin(), arguments.end());
    return result;
}

} // namespace mirror::ecosystems::pypi
