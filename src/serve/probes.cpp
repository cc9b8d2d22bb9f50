#include "mirror/serve/probes.hpp"

#include "mirror/util/text.hpp"

#include <array>

namespace mirror::serve {

bool is_routine_probe(const util::Url& url) {
    constexpr std::array k_patterns = {
        // Pip's check for a newer pip.
        "*/simple/pip/", "*/pypi/pip/json",
        // Apt does without signatures, translations and metadata, and tries each compression before the plain
        // index. It writes "/./" into the paths of a flat repository.
        "*/InRelease", "*/Release.gpg", "*/./Release", "*/./Packages.*", "*/./Sources.*", "*/./en",
        "*/./en[._]*", "*/binary-*/Packages.*", "*/dists/*/source/Sources.*", "*/dists/*/i18n/*",
        "*/dists/*/Contents-*", "*/dists/*/dep11/*", "*/dists/*/cnf/*", "*/dists/*/by-hash/*",
        // Conda and mamba fall back to repodata.json.
        "*/repodata.json.*", "*/repodata.jlap", "*/repodata_shards.msgpack.zst", "*/current_repodata.json*",
        "*/notices.json",
        // Npm's audit, and its check for a newer npm.
        "*/-/npm/v1/security/*", "/npm"};
    // Cargo asks GitHub whether a git dependency has moved, and then fetches it whatever the answer.
    if (url.host == "api.github.com" && url.query.empty() &&
        util::matches_glob("/repos/*/*/commits/*", url.path)) {
        return true;
    }
    return std::any_of(k_patterns.begin(), k_patterns.end(),
                       [&](const char* pattern) { return util::matches_glob(pattern, url.path); });
}

} // namespace mirror::serve
