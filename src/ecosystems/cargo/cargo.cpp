#include "cargo.hpp"

#include "mirror/ecosystems/url_path.hpp"

namespace mirror::ecosystems::cargo {

namespace {

/// crates/NAME/VERSION/download, or NAME-VERSION.crate
std::optional<model::Purl> purl(const model::File& /*file*/, const util::Url& url) {
    const UrlPath path(url);
    if (path.from_end(0) == "download" && path.from_end(3) == "crates" && is_version(path.from_end(1))) {
        return model::Purl{"cargo", {}, std::string(path.from_end(2)), std::string(path.from_end(1))};
    }
    auto stem = path.from_end(0);
    const auto name = cut_at_last(util::cut(stem, ".").before, '-'); // A crate's name has no dot.
    if (!util::consume_suffix(stem, ".crate") || !name.found || !is_version(name.after)) {
        return std::nullopt;
    }
    return model::Purl{
        "cargo", {}, std::string(name.before), std::string(stem.substr(name.before.size() + 1))};
}

bool is_immutable(const util::Url& url) {
    return path_matches(url, {"*.crate"});
}

bool is_probe(const util::Url& url) {
    // Cargo asks GitHub whether a git dependency has moved, and then fetches it whatever the answer.
    return url.host == "api.github.com" && url.query.empty() && path_matches(url, {"/repos/*/*/commits/*"});
}

} // namespace

constinit const Ecosystem k_ecosystem = {
    .name = "cargo",
    .title = "Cargo",
    .is_immutable = is_immutable,
    .is_probe = is_probe,
    .purl = purl,
};

} // namespace mirror::ecosystems::cargo
