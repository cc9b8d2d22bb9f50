#include "npm.hpp"

#include "mirror/ecosystems/url_path.hpp"

namespace mirror::ecosystems::npm {

namespace {

/// [@SCOPE/]NAME/-/NAME-VERSION.tgz
std::optional<model::Purl> purl(const model::File& /*file*/, const util::Url& url) {
    const UrlPath path(url);
    const auto whole = util::cut(path.from_end(2), "/"); // Some clients escape the slash after a scope.
    const std::string name(whole.found ? whole.after : whole.before);
    const auto scope = whole.found ? whole.before : path.from_end(3);
    auto version = path.from_end(0);
    if (path.from_end(1) != "-" || !util::consume_prefix(version, name + '-') ||
        !util::consume_suffix(version, ".tgz") || !is_version(version)) {
        return std::nullopt;
    }
    return model::Purl{"npm", std::string(scope.starts_with('@') ? scope : ""), name, std::string(version)};
}

bool is_immutable(const util::Url& url) {
    return path_matches(url, {"*/-/*-[0-9]*.tgz"});
}

bool is_probe(const util::Url& url) {
    // Npm's audit, and its check for a newer npm.
    return path_matches(url, {"*/-/npm/v1/security/*", "/npm"});
}

} // namespace

constinit const Ecosystem k_ecosystem = {
    .name = "npm",
    .title = "npm",
    .is_immutable = is_immutable,
    .is_probe = is_probe,
    .purl = purl,
};

} // namespace mirror::ecosystems::npm
