#include "uv.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/util/folder.hpp"
#include "pip.hpp"

#include <fmt/core.h>

#include <array>

namespace mirror::ecosystems::pypi {
namespace {

std::string uv_platform(const Target& target) {
    std::string_view machine = target.platform;
    if (!util::consume_prefix(machine, "linux-")) {
        return "x86_64-pc-windows-msvc";
    }
    // Uv knows only some versions of glibc.
    const auto glibc = util::parse_number(util::cut(target.glibc, ".").after).value_or(UINT64_MAX);
    return fmt::format("{}-manylinux_2_{}", machine,
                       glibc < 28   ? 17
                       : glibc < 31 ? 28
                                    : std::min<std::uint64_t>(glibc, 40));
}

/// The release that uv would have had to build, in order to learn its requirements.
std::optional<Uv::Pin> unbuilt_release(std::string_view errors) {
    const auto quoted =
        util::cut(util::cut(util::cut(errors, "Failed to ").after, "build `").after, "`").before;
    const auto pin = util::cut(quoted, "==");
    return util::is_word(pin.before, "-_.") && util::is_word(pin.after, "-_.+!")
               ? std::optional(Uv::Pin(normalize_project(pin.before), pin.after))
               : std::nullopt;
}

std::string lines_of(const std::vector<Need>& needs) {
    std::string text;
    for (const auto& need : needs) {
        text += need.str() + '\n';
    }
    return text;
}

util::Error uv_failure(std::string_view errors) {
    const auto lacks_python = util::contains(errors, "No interpreter found");
    const auto start = errors.find("error: ");
    const auto reason =
        util::join(util::words(errors.substr(start == std::string_view::npos ? 0 : start + 7)), " ");
    return util::Error("uv failed: " + address::redact_text(reason),
                       lacks_python
                           ? "Uv needs some Python to run with: install python3, or run `uv python install`."
                           : "Check the names, the versions, the index and the target's Python.");
}

} // namespace

Uv::Uv(PackContext& context, util::Path program)
    : m_context(&context), m_program(std::move(program)),
      m_cache(fs::absolute(context.scratch() / "uv-cache")) {
    // Uv would run a source distribution to learn its requirements. It cannot while a file takes the place of
    // its folder for builds, nor with the PYTHONHOME that `command` sets. Its --no-build would ignore them
    // all.
    fs::create_directories(m_cache);
    util::write_file(m_cache / "builds-v0", "");
}

std::optional<Uv> Uv::find(PackContext& context) {
    const auto program = util::Environment::current().find_program("uv");
    return program ? std::optional(Uv(context, *program)) : std::nullopt;
}

Places Uv::configured_places() const {
    // Not in the current folder, where uv would run a .venv/bin/python that may be a stranger's.
    const auto outcome =
        util::run({{m_program, "pip", "compile", "-", "--emit-index-url", "--offline", "--no-cache",
                    "--no-header", "--no-python-downloads", "--color=never", "--directory", m_cache},
                   util::Environment::current()},
                  {.stop = m_context->jobs.stop_token()});
    Places places;
    for (const auto& line : parse_requirements_file(outcome.output)) {
        if (const auto url = util::Url::parse_http(line.value); url && line.option == "--index-url") {
            places.index = url;
        } else if (url && line.option == "--extra-index-url") {
            places.extra_indexes.push_back(*url);
        }
    }
    return places;
}

util::Command Uv::command(const Install& install, const Target& target, const util::Path& folder) const {
    util::Command command = {{m_program, "pip", "compile", "needs.in", "--constraint=constraints.in",
                              "--override=overrides.in", "--output-file=pins.txt", "--config-file=uv.toml",
                              "--directory", folder, "--cache-dir", m_cache, "--no-header", "--no-annotate",
                              "--no-python-downloads", "--no-build-isolation", "--color=never",
                              "--index-strategy=unsafe-best-match"}, // As pip searches several indexes.
                             m_context->environment(install.entry.access)};
    auto& [arguments, environment] = command;
    if (!target.python.empty()) {
        arguments.push_back("--python-version=" + target.python);
    }
    if (target.platform != model::own_platform() || !target.glibc.empty()) {
        arguments.push_back("--python-platform=" + uv_platform(target));
    }
    for (const auto& project : install.only_binary) {
        arguments.push_back("--only-binary=" + project);
    }
    if (install.allows_prereleases) {
        arguments.emplace_back("--prerelease=allow");
    }
    if (!install.places.has_index) {
        arguments.emplace_back("--no-index");
    }
    for (const auto* name : {"UV_INDEX", "UV_DEFAULT_INDEX", "UV_OFFLINE", "UV_NO_CACHE", "UV_NO_CONFIG",
                             "UV_NO_BUILD", "UV_CONSTRAINT", "UV_OVERRIDE", "UV_PYTHON"}) {
        environment.unset(name);
    }
    // In the environment, since `ps` would show a password among the arguments.
    const auto places = SolverPlaces::of(install, *m_context);
    environment.set("UV_INDEX_URL", places.index);
    for (const auto& [name, value] : {std::pair("UV_EXTRA_INDEX_URL", util::join(places.extra_indexes, " ")),
                                      std::pair("UV_FIND_LINKS", util::join(places.find_links, ","))}) {
        value.empty() ? environment.unset(name) : environment.set(name, value);
    }
    environment.set("PYTHONHOME", (folder / "no-python").string());
    environment.set("UV_NATIVE_TLS", "1"); // The system's roots, under the older name and the newer.
    environment.set("UV_SYSTEM_CERTS", "1");
    if (const auto roots = chosen_roots(); !roots.empty()) {
        environment.set("SSL_CERT_FILE", roots);
    }
    return command;
}

std::vector<Uv::Pin> Uv::solve(const Install& install, const util::Strings& provided,
                               const util::Strings& preferred,
                               const ReadRequirements& read_requirements) const {
    const util::TempFolder folder(fs::absolute(m_context->scratch()));
    util::write_file(folder.path() / "needs.in", lines_of(install.needs));
    util::write_file(folder.path() / "constraints.in", lines_of(install.constraints));
    std::string overrides;
    for (const auto& project : provided) {
        overrides += project + " ; sys_platform == 'never'\n";
    }
    util::write_file(folder.path() / "overrides.in", overrides);
    util::write_file(folder.path() / "pins.txt", util::join(preferred, "\n"));

    std::string settings;
    for (std::vector<Pin> described;;) {
        util::write_file(folder.path() / "uv.toml", settings);
        const auto outcome = util::run(command(install, install.targets.at(0), folder.path()),
                                       {.stop = m_context->jobs.stop_token()});
        if (outcome.status == 0) {
            std::vector<Pin> pins;
            for (const auto& line : parse_requirements_file(outcome.output)) {
                const auto pin = Requirement::parse(line.value).value_or(Requirement());
                if (!pin.pinned_version()) {
                    throw util::Error(fmt::format("uv chose \"{}\", which is not from an index",
                                                  address::redact_text(line.value)));
                }
                pins.emplace_back(pin.project, *pin.pinned_version());
            }
            return pins;
        }
        const auto release = unbuilt_release(outcome.errors);
        if (!release || std::ranges::count(described, *release) > 0) {
            throw uv_failure(outcome.errors);
        }
        described.push_back(*release);
        settings += "[[dependency-metadata]]\n" + model::toml_line("name", release->first) +
                    model::toml_line("version", release->second) +
                    model::toml_line("requires-dist", read_requirements(*release));
    }
}

} // namespace mirror::ecosystems::pypi
