#include "cargo.hpp"

#include "mirror/ecosystems/registry_entry.hpp"
#include "mirror/ecosystems/url_path.hpp"
#include "mirror/util/archive.hpp"

#include <fmt/core.h>

#include <array>

namespace mirror::ecosystems {
namespace cargo {
namespace {

std::optional<model::Purl> purl(const model::File& file, const util::Url& url) {
    auto crate = crate_at(url);
    crate = !crate && file.package && file.package->ecosystem == k_name ? file.package : crate;
    return crate ? std::optional(model::Purl{"cargo", {}, crate->name, crate->version}) : std::nullopt;
}

std::optional<model::Package> identify(const util::Url& url, const util::FileSlice& content) {
    const auto crate = crate_at(url);
    const auto is_manifest = [](std::string_view name) { return util::cut(name, "/").after == "Cargo.toml"; };
    return crate && util::read_member(content, is_manifest)
               ? std::optional(make_package(crate->name, crate->version))
               : std::nullopt;
}

/// Cargo asks GitHub whether a git dependency has moved, and then fetches it whatever the answer.
bool is_probe(const util::Url& url) {
    return url.host == "api.github.com" && url.query.empty() &&
           util::matches_glob("/repos/*/*/commits/*", url.path);
}

constexpr std::array k_locks = {LockFormat{.usual_names = "Cargo.lock",
                                           .other_names = "*cargo*.lock",
                                           .covers = "cargo",
                                           .resolve = resolve_cargo_lock}};

} // namespace

model::Package make_package(std::string_view name, std::string_view version) {
    return {k_name, util::to_lower(name), std::string(version),
            fmt::format("{}-{}.crate", util::to_lower(name), version)};
}

std::optional<model::Package> crate_at(const util::Url& url) {
    const UrlPath path(url);
    if (path.from_end(0) == "download" && path.from_end(3) == "crates" && is_version(path.from_end(1))) {
        return model::Package{k_name, std::string(path.from_end(2)), std::string(path.from_end(1)), {}};
    }
    auto stem = path.from_end(0);
    const auto name = cut_at_last(util::cut(stem, ".").before, '-'); // A crate's name has no dot.
    if (!util::consume_suffix(stem, ".crate") || !name.found || !is_version(name.after)) {
        return std::nullopt;
    }
    return model::Package{
        k_name, std::string(name.before), std::string(stem.substr(name.before.size() + 1)), {}};
}

} // namespace cargo

extern constinit const Ecosystem k_cargo = {
    .name = cargo::k_name,
    .title = "Cargo",
    .entry = {cargo::k_name, RegistrySpec::k_keys,
              [](const auto& table) { return RegistrySpec::read(cargo::k_name, table); }},
    .resolve = cargo::resolve,
    .locks = cargo::k_locks,
    .immutable_globs = {"*.crate", "*/crates/*/[0-9]*/download"},
    .is_index = [](const util::Url&, const http::Headers& request) { return request.has("cargo-protocol"); },
    .is_probe = cargo::is_probe,
    .identify = cargo::identify,
    .purl = cargo::purl,
    .index_path = "/NA/ME/NAME",
    .answer = cargo::answer,
    .follow_up =
        [](const model::Miss& miss) {
            return RegistrySpec::for_miss(miss, cargo::index_file_of(miss.detail));
        },
};

} // namespace mirror::ecosystems
