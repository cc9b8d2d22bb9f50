#include "npm.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/ecosystems/registry_entry.hpp"
#include "mirror/ecosystems/url_path.hpp"
#include "mirror/util/archive.hpp"

#include <fmt/core.h>

#include <array>

namespace mirror::ecosystems {
namespace npm {
namespace {

std::optional<model::Purl> purl(const model::File& /*file*/, const util::Url& url) {
    const auto package = package_at(url);
    if (!package) {
        return std::nullopt;
    }
    const auto parts = util::cut(package->name, "/");
    return model::Purl{"npm", std::string(parts.found ? parts.before : ""),
                       std::string(parts.found ? parts.after : parts.before), package->version};
}

std::optional<model::Package> identify(const util::Url& url, const util::FileSlice& content) {
    auto package = package_at(url);
    return package && read_package_json(content) ? package : std::nullopt;
}

std::string tarballs_of(const std::string& packument) {
    return util::replace_all(packument, "%2F", "/") + "/-/";
}

/// As in "npm/10.8.2 node/v20.20.2 linux x64".
ClientTarget client_target(const http::Headers& request) {
    for (const auto& [words, platform] :
         {std::pair(" linux x64", "linux-x86_64"), std::pair(" linux arm64", "linux-aarch64"),
          std::pair(" win32 x64", "windows-x86_64")}) {
        if (util::contains(request.get("User-Agent"), words)) {
            return {platform, {}};
        }
    }
    return {};
}

std::vector<PinnedFile> resolve_package_lock(const LockFile& lock, PackContext& context) {
    return read_package_lock(lock, context, Client::has_lock);
}

constexpr std::array k_locks = {LockFormat{.usual_names = "package-lock.json npm-shrinkwrap.json",
                                           .other_names = "*package-lock*.json",
                                           .covers = "npm",
                                           .resolve = resolve_package_lock}};

} // namespace

std::optional<model::Package> package_at(const util::Url& url) {
    const UrlPath path(url);
    const auto whole = util::cut(path.from_end(2), "/"); // Some clients escape the slash after a scope.
    const std::string name(whole.found ? whole.after : whole.before);
    const auto scope = whole.found ? whole.before : path.from_end(3);
    auto version = path.from_end(0);
    if (path.from_end(1) != "-" || !util::consume_prefix(version, name + '-') ||
        !util::consume_suffix(version, ".tgz") || !is_version(version)) {
        return std::nullopt;
    }
    const bool has_scope = scope.starts_with('@');
    auto registry = address::masked(url);
    registry.query.clear();
    registry.path = path_before(registry.path, "/-/");
    for (int segments = has_scope && !whole.found ? 2 : 1; segments > 0; --segments) {
        registry.path = path_before(registry.path.substr(0, registry.path.size() - 1), "/");
    }
    return model::Package{k_name,
                          has_scope ? fmt::format("{}/{}", scope, name) : name,
                          std::string(version),
                          url.filename(),
                          {},
                          registry.str()};
}

std::optional<std::string> read_package_json(const util::FileSlice& content) {
    return util::read_member(
        content, [](std::string_view name) { return util::cut(name, "/").after == "package.json"; });
}

bool is_packument(const util::Url& url, const http::Headers& request) {
    const auto accept = request.get("Accept");
    return !util::contains(url.path, "/-/") &&
           (util::contains(accept, "vnd.npm.") ||
            (util::contains(accept, "json") && util::contains(request.get("User-Agent"), "npm/")));
}

} // namespace npm

extern constinit const Ecosystem k_npm = {
    .name = npm::k_name,
    .title = "npm",
    .entry = {npm::k_name, RegistrySpec::k_keys,
              [](const auto& table) { return RegistrySpec::read(npm::k_name, table); }},
    .resolve = npm::resolve,
    .locks = npm::k_locks,
    .immutable_globs = {"*/-/*-[0-9]*.tgz"},
    .is_index = npm::is_packument,
    .covered_path = npm::tarballs_of,
    // Npm's audit, and its check for a newer npm.
    .probe_globs = {"*/-/npm/v1/security/*", "/npm"},
    .identify = npm::identify,
    .purl = npm::purl,
    .index_path = "/NAME",
    .answer = npm::answer,
    .relink = npm::relink_packument,
    .client_target = npm::client_target,
    .follow_up = [](const model::Miss& miss) { return RegistrySpec::for_miss(miss, miss.detail); },
};

} // namespace mirror::ecosystems
