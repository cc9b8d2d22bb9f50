#include "mirror/proxy/probes.hpp"

#include "mirror/util/text.hpp"

#include <array>

namespace mirror::proxy {

bool is_routine_probe(const util::Url& url) {
    constexpr std::array k_patterns = {
        // pip's check for a newer pip
        "*/simple/pip/", "*/pypi/pip/json",
        // apt tries each signature, translation and compression in turn; Release and Packages come last
        "*/InRelease", "*/Release.gpg", "*/Packages.*", "*/Sources.*", "*/i18n/*Translation-*",
        "*/dists/*/i18n/Index", "*/dists/*/Contents-*", "*/dists/*/dep11/*", "*/dists/*/cnf/*",
        "*/dists/*/by-hash/*",
        // conda and mamba fall back to repodata.json
        "*/repodata.json.*", "*/repodata.jlap", "*/repodata_shards.msgpack.zst", "*/current_repodata.json*",
        "*/notices.json",
        // npm's audit, and its check for a newer npm
        "*/-/npm/v1/security/*", "/npm"};
    const auto path = util::remove_dot_segments(url.path);
    const bool is_flat_translation =
        util::matches_glob("*/./en", url.path) || util::matches_glob("*/./en[._]*", url.path);
    return is_flat_translation || std::any_of(k_patterns.begin(), k_patterns.end(), [&](const char* pattern) {
               return util::matches_glob(pattern, path);
           });
}

} // namespace mirror::proxy
