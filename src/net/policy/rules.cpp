#include "mirror/net/policy/rules.hpp"

#include "mirror/address/file_key.hpp"

#include <array>

namespace mirror::policy {
namespace {

constexpr Seconds k_day = 24L * 60 * 60;
constexpr Seconds k_month = 30 * k_day;

// Registries do not let a published file change.
constexpr std::array k_packages = {"*.whl",
                                   "*.whl.metadata",
                                   "*/packages/[0-9a-f][0-9a-f]/[0-9a-f][0-9a-f]/*",
                                   "*.deb",
                                   "*.udeb",
                                   "*.ddeb",
                                   "*/by-hash/*",
                                   "*.rpm",
                                   "*.conda",
                                   "*/noarch/*.tar.bz2",
                                   "*/linux-*/*.tar.bz2",
                                   "*/win-*/*.tar.bz2",
                                   "*/osx-*/*.tar.bz2",
                                   "*.crate",
                                   "*/-/*-[0-9]*.tgz"};
constexpr std::array k_moving_names = {"*latest*", "*[-_]current[-_.]*"};
constexpr std::array k_indexes = {"*/dists/*",  "*/InRelease",          "*/Release", "*/Release.gpg",
                                  "*/Packages", "*/Packages.*",         "*/Sources", "*/Sources.*",
                                  "*repodata*", "*/maven-metadata.xml*"};

template <std::size_t Size>
bool matches_any(const std::array<const char*, Size>& patterns, const std::string& text) {
    return std::any_of(patterns.begin(), patterns.end(),
                       [&](const char* pattern) { return util::matches_glob(pattern, text); });
}

bool is_archive_of_commit(const util::Url& url) {
    const auto name = url.filename();
    const auto extension = address::archive_extension(url);
    const auto stem = std::string_view(name).substr(0, name.find('.'));
    return !extension.empty() && util::is_lower_hex(stem.substr(stem.rfind('-') + 1), 40);
}

} // namespace

bool is_python_index(const std::string& url) {
    return util::matches_glob("*/simple/*/", url) || util::matches_glob("*/+simple/*/", url);
}

FreshnessRule freshness_rule_for(const util::Url& url, const std::vector<Rule>& configured) {
    for (const auto& rule : configured) {
        if (util::matches_glob(rule.pattern, util::contains(rule.pattern, "://")
                                                 ? url.str()
                                                 : url.authority() + url.target())) {
            return {rule.lifetime, true, true};
        }
    }
    if (url.query.empty() && !matches_any(k_moving_names, url.path)) {
        if (util::contains(url.path, "/releases/download/")) { // Their owners can replace these.
            return {k_day};
        }
        if (is_archive_of_commit(url) ||
            (matches_any(k_packages, url.path) && !util::contains(url.path, "/-/archive/"))) {
            return {k_month};
        }
    }
    return {std::nullopt, !matches_any(k_indexes, url.path) && !is_python_index(url.path)};
}

} // namespace mirror::policy
