#include "entry.hpp"
#include "mirror/ecosystems/ecosystem.hpp"
#include "mirror/ecosystems/url_path.hpp"
#include "release.hpp"

namespace mirror::ecosystems {
namespace {

/// The parts of NAME_VERSION_ARCH.deb; none for another name.
std::vector<std::string_view> deb_name_parts(std::string_view filename) {
    const auto stem = cut_at_last(filename, '.');
    const auto parts = util::split(stem.before, '_');
    return util::has({"deb", "udeb", "ddeb"}, stem.after) && parts.size() == 3 && is_version(parts[1])
               ? parts
               : std::vector<std::string_view>();
}

std::optional<model::Package> identify_deb(const util::Url& url, const util::FileSlice& content) {
    constexpr std::string_view k_start = "!<arch>\ndebian-binary";
    const auto filename = url.filename();
    const auto parts = deb_name_parts(filename);
    if (parts.empty() || content.part(0, k_start.size()).read() != k_start) {
        return std::nullopt;
    }
    return model::Package{"apt", util::to_lower(parts[0]), std::string(parts[1]), filename};
}

/// VENDOR/pool/.../NAME_VERSION_ARCH.deb
std::optional<model::Purl> apt_purl(const model::File& /*file*/, const util::Url& url) {
    const UrlPath path(url);
    const auto parts = deb_name_parts(path.from_end(0));
    if (parts.empty()) {
        return std::nullopt;
    }
    // A deb purl needs a vendor. For a third-party repository, the host stands in.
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

} // namespace

extern constinit const Ecosystem k_apt = {
    .name = "apt",
    .title = "Debian",
    .entry = {apt::AptSpec::k_table, apt::AptSpec::k_keys, apt::AptSpec::read},
    .resolve = apt::resolve,
    .immutable_globs = {"*.deb", "*.udeb", "*.ddeb", "*/by-hash/*"},
    .index_globs = {"*/InRelease", "*/Release", "*/Release.gpg", "*/Packages", "*/Packages.[bdglxz]*",
                    "*/Sources", "*/Sources.[bdglxz]*", "*/dists/*/i18n/*", "*/dists/*/Contents-*",
                    "*/dists/*/dep11/*", "*/dists/*/cnf/*"},
    .covered_path = [](const std::string& path) { return path_before(path, "/dists/"); },
    // Apt works without signatures, translations and metadata, and tries each compression before the plain
    // index. It writes "/./" into the paths of a flat repository.
    .probe_globs = {"*/InRelease", "*/Release.gpg", "*/./Release", "*/./Packages.*", "*/./Sources.*",
                    "*/./en", "*/./en[._]*", "*/binary-*/Packages.*", "*/dists/*/source/Sources.*",
                    "*/dists/*/i18n/*", "*/dists/*/Contents-*", "*/dists/*/dep11/*", "*/dists/*/cnf/*",
                    "*/dists/*/by-hash/*"},
    .identify = identify_deb,
    .purl = apt_purl,
    .unlisted = apt::unlisted,
};

} // namespace mirror::ecosystems
