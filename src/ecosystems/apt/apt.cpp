#include "apt.hpp"

#include "mirror/ecosystems/url_path.hpp"

namespace mirror::ecosystems::apt {

namespace {

/// VENDOR/pool/.../NAME_VERSION_ARCH.deb
std::optional<model::Purl> purl(const model::File& /*file*/, const util::Url& url) {
    const UrlPath path(url);
    const auto stem = cut_at_last(path.from_end(0), '.');
    const auto parts = util::split(stem.before, '_');
    if ((stem.after != "deb" && stem.after != "udeb" && stem.after != "ddeb") || parts.size() != 3 ||
        !is_version(parts[1])) {
        return std::nullopt;
    }
    // The type needs a vendor. Anyone else's repository is known only by its site.
    auto vendor = url.host;
    for (std::size_t i = 1; i < path.segments.size(); ++i) {
        const auto archive = util::cut(path.segments[i - 1], "-").before;
        if (path.segments[i] == "pool" && (archive == "debian" || archive == "ubuntu")) {
            vendor = archive;
        }
    }
    return model::Purl{
        "deb", vendor, util::to_lower(parts[0]), std::string(parts[1]), {{"arch", std::string(parts[2])}}};
}

bool is_immutable(const util::Url& url) {
    return path_matches(url, {"*.deb", "*.udeb", "*.ddeb", "*/by-hash/*"});
}

bool is_index(const util::Url& url) {
    return path_matches(url, {"*/dists/*", "*/InRelease", "*/Release", "*/Release.gpg", "*/Packages",
                              "*/Packages.*", "*/Sources", "*/Sources.*"});
}

bool is_probe(const util::Url& url) {
    // Apt does without signatures, translations and metadata, and tries each compression before the plain
    // index. It writes "/./" into the paths of a flat repository.
    return path_matches(url, {"*/InRelease", "*/Release.gpg", "*/./Release", "*/./Packages.*",
                              "*/./Sources.*", "*/./en", "*/./en[._]*", "*/binary-*/Packages.*",
                              "*/dists/*/source/Sources.*", "*/dists/*/i18n/*", "*/dists/*/Contents-*",
                              "*/dists/*/dep11/*", "*/dists/*/cnf/*", "*/dists/*/by-hash/*"});
}

} // namespace

constinit const Ecosystem k_ecosystem = {
    .name = "apt",
    .title = "Debian",
    .is_immutable = is_immutable,
    .is_index = is_index,
    .is_probe = is_probe,
    .purl = purl,
};

} // namespace mirror::ecosystems::apt
