#include "stub_wheels.hpp"

#include "mirror/ecosystems/pypi/distribution.hpp"
#include "mirror/ecosystems/pypi/version.hpp"
#include "mirror/util/archive.hpp"

#include <fmt/core.h>

namespace mirror::ecosystems::pypi {
namespace {

/// A local version label, which tells an installed release from the index's, and meets the same requirements.
constexpr std::string_view k_installed = "installedontarget";

constexpr const char* k_stub_ending = "-py2.py3-none-any.whl";

std::string stem_of(const std::string& project, const std::string& version) {
    return fmt::format("{}-{}", util::replace_all(project, "-", "_"), version);
}

/// The extras in a marker such as "extra == 'all' or extra == 'test'".
util::Strings extras_in(std::string_view requirement) {
    util::Strings extras;
    for (auto rest = util::cut(util::cut(requirement, ";").after, "extra"); rest.found;
         rest = util::cut(rest.after, "extra")) {
        auto text = util::trim(rest.after);
        if (util::consume_prefix(text, "==") && !(text = util::trim(text)).empty()) {
            extras.emplace_back(util::cut(text.substr(1), text.substr(0, 1)).before);
        }
    }
    return extras;
}

} // namespace

StubWheels::StubWheels(const Install& install, const util::Path& scratch) : m_folder(fs::absolute(scratch)) {
    for (const auto& metadata : install.installed) {
        const auto project = normalize_project(metadata_field(metadata, "Name"));
        const auto version = metadata_field(metadata, "Version");
        if (util::is_word(project, "-") && util::is_word(version, ".+!") && Version::parse(version) &&
            std::ranges::find(install.needs, project, &Need::project) == install.needs.end()) {
            const auto marked =
                fmt::format("{}{}{}", version, util::contains(version, "+") ? '.' : '+', k_installed);
            add(project, marked, named_requirements(metadata_fields(metadata, "Requires-Dist")));
            m_installed.push_back(fmt::format("{}=={}", project, marked));
        }
    }
}

void StubWheels::add(const std::string& project, const std::string& version,
                     const util::Strings& requirements) {
    auto metadata = fmt::format("Metadata-Version: 2.1\nName: {}\nVersion: {}\n", project, version);
    for (const auto& text : requirements) {
        metadata += fmt::format("Requires-Dist: {}\n", text);
        for (const auto& extra : extras_in(text)) {
            metadata += fmt::format("Provides-Extra: {}\n", extra);
        }
    }
    const auto stem = stem_of(project, version);
    util::write_zip(
        m_folder.path() / (stem + k_stub_ending),
        {{stem + ".dist-info/METADATA", metadata}, {stem + ".dist-info/WHEEL", "Wheel-Version: 1.0\n"}});
}

bool StubWheels::has(const std::string& project, const std::string& version) const {
    return fs::exists(m_folder.path() / (stem_of(project, version) + k_stub_ending));
}

Install StubWheels::offered_in(Install install) const {
    if (!fs::is_empty(m_folder.path())) {
        install.places.folders.push_back(m_folder.path());
    }
    return install;
}

bool StubWheels::is_installed(std::string_view version) {
    return version.ends_with(k_installed);
}

util::Strings named_requirements(const util::Strings& requirements) {
    util::Strings named;
    for (const auto& text : requirements) {
        if (const auto need = Requirement::parse(text); need && need->location.empty()) {
            named.push_back(need->str() +
                            (need->marker.empty() ? "" : " ; " + util::as_valid_utf8(need->marker)));
        }
    }
    return named;
}

} // namespace mirror::ecosystems::pypi
