#include "go.hpp"
#include "mirror/ecosystems/url_path.hpp"
#include "mirror/util/json.hpp"

// Answers as a module proxy, from the held zips and go.mod files.

namespace mirror::ecosystems::go {
namespace {

std::string unescaped(std::string_view text) {
    std::string result;
    for (auto halves = util::cut(text, "!"); halves.found; halves = util::cut(text, "!")) {
        result.append(halves.before).append(util::to_upper(halves.after.substr(0, 1)));
        text = halves.after.substr(halves.after.empty() ? 0 : 1);
    }
    return result.append(text);
}

/// What the proxy has of a module. `path` is the proxy's own, followed by the module's.
FilesByName module_files(const IndexRequest& request, const std::string& path) {
    FilesByName own;
    for (auto& file : request.held.under(request.with_path(path + "/@v/"))) {
        const auto name = util::Url::parse(file.url).value().filename();
        if (const auto parts = cut_at_last(name, '.'); parts.after == "zip" || parts.after == "mod") {
            file.package = make_package({}, unescaped(parts.before), name.substr(parts.before.size()));
            own.insert_or_assign(name, std::move(file));
        }
    }
    // Any of its ends may be the module's. Go checks each file against go.sum, whichever proxy it came from.
    const auto whole = unescaped(util::percent_decode(path));
    for (auto rest = util::cut(whole, "/"); rest.found; rest = util::cut(rest.after, "/")) {
        for (auto& file : request.held.packages(model::Package::key_of(k_name, rest.after))) {
            if (file.kind != HeldFile::Kind::cached) {
                own.emplace(file.package.value().filename, file);
            }
        }
    }
    return own;
}

IndexPage version_info(const std::string& version) {
    return {"application/json", util::compact_json(util::json::object{{"Version", version}})};
}

} // namespace

std::optional<Answer> answer(const IndexRequest& request) {
    constexpr std::ptrdiff_t k_most_segments = 32;
    const auto path = util::replace_all(request.url.path, "/%40", "/@");
    const auto halves = util::cut(path, path.ends_with("/@latest") ? "/@" : "/@v/");
    if (!halves.found || std::ranges::count(path, '/') > k_most_segments) {
        return std::nullopt;
    }
    const auto files = module_files(request, std::string(halves.before));
    const auto asked = util::percent_decode(halves.after);
    if (std::string_view stem = asked; util::consume_suffix(stem, ".info")) {
        // Upstream's own has the time too.
        const bool is_held =
            files.contains(std::string(stem) + ".mod") || files.contains(std::string(stem) + ".zip");
        return is_held && request.held.at(request.url).empty()
                   ? std::optional<Answer>(version_info(unescaped(stem)))
                   : std::nullopt;
    }
    if (asked != "list" && asked != "latest") {
        return file_named(request, files, asked);
    }
    util::Strings versions;
    for (const auto& [filename, file] : files) {
        if (filename.ends_with(".zip")) {
            versions.push_back(file.package.value().version);
        }
    }
    if (versions.empty()) {
        return std::nullopt;
    }
    std::ranges::sort(versions, is_semver_before);
    return asked == "list" ? IndexPage{"text/plain", util::join(versions, "\n") + '\n'}
                           : version_info(versions.back());
}

} // namespace mirror::ecosystems::go
