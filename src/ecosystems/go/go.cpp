#include "go.hpp"

#include "mirror/ecosystems/url_path.hpp"
#include "mirror/util/archive.hpp"

#include <fmt/core.h>

#include <array>

namespace mirror::ecosystems {
namespace go {
namespace {

/// A URL does not show where the proxy's own path ends, but each file in a zip is under MODULE@VERSION/.
std::optional<model::Package> identify(const util::Url& url, const util::FileSlice& content) {
    std::optional<model::Package> package;
    if (util::matches_glob("*/@v/v[0-9]*.zip", url.path)) {
        util::for_each_member(content, [&](std::string_view name, const util::CopyMember& /*copy*/) {
            const auto halves = util::cut(name, "@");
            package = make_package(halves.before, util::cut(halves.after, "/").before, ".zip");
            return false;
        });
    }
    return package && util::percent_decode(url.path).ends_with(
                          fmt::format("/{}/@v/{}", escaped(package->name), package->filename))
               ? package
               : std::nullopt;
}

std::optional<model::Purl> purl(const model::File& file, const util::Url& /*url*/) {
    const auto& package = file.package;
    if (!package || package->ecosystem != k_name || !package->filename.ends_with(".zip")) {
        return std::nullopt;
    }
    const auto parts = cut_at_last(package->name, '/');
    return model::Purl{"golang", std::string(parts.found ? parts.before : ""),
                       std::string(parts.found ? parts.after : parts.before), package->version};
}

util::Strings companions(const std::string& path) {
    if (!util::matches_glob("*/@v/v[0-9]*", path)) {
        return {};
    }
    const std::string stem(cut_at_last(path, '.').before);
    return {stem + ".mod", stem + ".zip"};
}

constexpr std::array k_locks = {LockFormat{
    .usual_names = "go.sum go.work.sum", .other_names = "*.sum", .covers = "go", .resolve = resolve_go_sum}};

} // namespace

std::string escaped(std::string_view text) {
    std::string result;
    for (const char c : text) {
        result += c >= 'A' && c <= 'Z' ? '!' + util::to_lower({&c, 1}) : std::string(1, c);
    }
    return result;
}

model::Package make_package(std::string_view module, std::string_view version, std::string_view extension) {
    return {k_name, std::string(module), std::string(version), escaped(version).append(extension)};
}

} // namespace go

extern constinit const Ecosystem k_go = {
    .name = go::k_name,
    .title = "Go",
    .locks = go::k_locks,
    // Not .info, which is also asked for by a branch's name.
    .immutable_globs = {"*/@v/v[0-9]*.zip", "*/@v/v[0-9]*.mod"},
    .index_globs = {"*/@v/list", "*/@latest", "*/@v/*.info"},
    .probe_globs = {"*/sumdb/*/supported"},
    .identify = go::identify,
    .purl = go::purl,
    .index_path = "/MODULE/@v/",
    .answer = go::answer,
    .companions = go::companions,
};

} // namespace mirror::ecosystems
