#include "cargo.hpp"
#include "mirror/ecosystems/url_path.hpp"
#include "mirror/util/json.hpp"

#include <fmt/core.h>

// Cargo's sparse index, as it is read and served.

namespace mirror::ecosystems::cargo {
namespace {

std::string prefix_of(std::string_view name) {
    if (name.size() < 4) {
        return name.size() == 3 ? fmt::format("3/{}", name[0]) : std::to_string(name.size());
    }
    return fmt::format("{}/{}", name.substr(0, 2), name.substr(2, 2));
}

std::vector<HeldFile> held_crates(HeldFiles& held, std::string_view name) {
    return held.packages(model::Package::key_of(k_name, util::to_lower(name)));
}

/// What upstream's copies of an index file list.
struct UpstreamLines {
    FilesByName held;
    /// By version.
    std::map<std::string, std::string> others;
};

UpstreamLines read_upstream_lines(const IndexRequest& request, const util::Url& root) {
    const auto configs = request.held.at(root.resolve("config.json").value());
    std::string config;
    if (!configs.empty()) {
        request.held.try_reading_text(configs.back(), [&](std::string_view text) { config = text; });
    }
    UpstreamLines lines;
    for (const auto& page : request.held.at(request.url)) {
        request.held.try_reading_text(page, [&](std::string_view text) {
            for (const auto& line : parse_index_file(text)) {
                auto package = make_package(line.name, line.version);
                package.attributes[k_record] = line.text;
                if (auto file = config.empty() ? std::nullopt
                                               : linked_file(request.held, line.download_url(config), package,
                                                             line.sha256)) {
                    lines.held.insert_or_assign(package.filename, std::move(*file));
                } else {
                    lines.others[line.version] = line.text;
                }
            }
        });
    }
    return lines;
}

std::optional<Answer> answer_for_index_file(const IndexRequest& request) {
    const auto name = cut_at_last(request.url.path, '/').after;
    std::string_view root = request.url.path;
    if (!util::is_word(name, "-_") || !util::consume_suffix(root, index_file_of(name)) ||
        !root.ends_with('/')) {
        return std::nullopt;
    }
    const auto index = request.with_path(std::string(root));
    auto upstream = read_upstream_lines(request, index);
    std::string lines;
    util::Strings held_series;
    for (const auto& [filename, file] :
         offered_files(request, index, held_crates(request.held, name), std::move(upstream.held))) {
        if (const auto& package = file.package.value(); package.attributes.contains(k_record)) {
            lines += package.attributes.at(k_record) + '\n';
            upstream.others.erase(package.version);
            held_series.push_back(semver_series(package.version));
        }
    }
    if (lines.empty()) {
        return request.headers.has("cargo-protocol")
                   ? std::optional<Answer>(MissingPackage{std::string(name)})
                   : std::nullopt;
    }
    // Cargo resolves for every platform and feature, but downloads only what it builds. So the versions that
    // are not held must stay. Where a held one would do they count as yanked, which only a lock may take.
    for (const auto& [version, text] : upstream.others) {
        auto record = util::parse_json_object(text);
        if (util::has(held_series, semver_series(version))) {
            record["yanked"] = true;
        }
        lines += util::compact_json(record) + '\n';
    }
    return IndexPage{"text/plain", lines};
}

} // namespace

std::string index_file_of(std::string_view name) {
    return util::to_lower(fmt::format("{}/{}", prefix_of(name), name));
}

std::string IndexLine::download_url(std::string_view config) const {
    const auto settings = util::parse_json_object(config);
    auto url = util::JsonFields(settings).string("dl");
    if (!util::contains(url, "{")) {
        url += "/{crate}/{version}/download";
    }
    for (const auto& [marker, value] :
         {std::pair("{crate}", name), std::pair("{version}", version), std::pair("{prefix}", prefix_of(name)),
          std::pair("{lowerprefix}", util::to_lower(prefix_of(name))),
          std::pair("{sha256-checksum}", sha256)}) {
        url = util::replace_all(url, marker, value);
    }
    return url;
}

std::vector<IndexLine> parse_index_file(std::string_view text) {
    std::vector<IndexLine> lines;
    for (auto line : util::split(text, '\n')) {
        if (line = util::trim(line); !line.empty()) {
            const auto record = util::parse_json_object(line);
            const util::JsonFields fields(record);
            lines.push_back({fields.string("name"), fields.string("vers"), fields.string("cksum"),
                             util::as_valid_utf8(line)});
        }
    }
    return lines;
}

std::optional<Answer> answer(const IndexRequest& request) {
    if (const auto crate = crate_at(request.url)) {
        // The URL does not say which index sent the client here, but cargo checks the checksum.
        FilesByName files;
        for (const auto& file : held_crates(request.held, crate->name)) {
            if (file.kind != HeldFile::Kind::cached) {
                files.insert_or_assign(file.package.value().filename, file);
            }
        }
        return file_named(request, files, make_package(crate->name, crate->version).filename);
    }
    if (!request.url.path.ends_with("/config.json")) {
        return answer_for_index_file(request);
    }
    // Another registry than the one that was packed from, such as a campus mirror. Cargo keeps the answer, so
    // none is made up unless there are crates to offer.
    const auto crates = request.headers.has("cargo-protocol") && request.held.at(request.url).empty()
                            ? request.held.packages_under(model::Package::key_of(k_name, ""))
                            : std::vector<HeldFile>();
    if (crates.empty()) {
        return std::nullopt;
    }
    const auto folder = request.with_path(path_before(request.url.path, "/") + "crates");
    return IndexPage{"application/json",
                     util::compact_json(util::json::object{{"dl", request.link(folder, crates.front())}})};
}

} // namespace mirror::ecosystems::cargo
