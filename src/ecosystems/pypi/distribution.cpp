#include "mirror/ecosystems/pypi/distribution.hpp"

#include "mirror/util/archive.hpp"

namespace mirror::ecosystems::pypi {
namespace {

util::Strings tags(std::string_view compressed) {
    const auto pieces = util::split(compressed, '.');
    return {pieces.begin(), pieces.end()};
}

std::optional<Filename> parse_wheel(std::string_view stem) {
    const auto parts = util::split(stem, '-');
    const auto count = parts.size();
    if (count != 5 && count != 6) { // The sixth is an optional build number.
        return std::nullopt;
    }
    return Filename{normalize_project(parts[0]), std::string(parts[1]),
                    tags(parts[count - 3]),      tags(parts[count - 2]),
                    tags(parts[count - 1]),      std::string(count == 6 ? parts[2] : "")};
}

std::optional<Filename> parse_source(std::string_view stem) {
    // Older names keep the hyphens of their project, so the version starts at the last one before a digit.
    for (auto at = stem.rfind('-'); at != std::string_view::npos && at > 0; at = stem.rfind('-', at - 1)) {
        if (at + 1 < stem.size() && util::is_digit(stem[at + 1])) {
            return Filename{
                normalize_project(stem.substr(0, at)), std::string(stem.substr(at + 1)), {}, {}, {}};
        }
    }
    return std::nullopt;
}

} // namespace

std::string normalize_project(std::string_view name) {
    std::string result;
    for (const char c : util::to_lower(name)) {
        if (c != '-' && c != '_' && c != '.') {
            result += c;
        } else if (!result.ends_with('-')) {
            result += '-';
        }
    }
    return result;
}

std::optional<Filename> Filename::parse(std::string_view filename) {
    if (!util::is_word(filename, "-_.+!") || !util::is_alnum(filename[0])) {
        return std::nullopt;
    }
    if (util::consume_suffix(filename, ".whl")) {
        return parse_wheel(filename);
    }
    for (const auto* extension : {".tar.gz", ".zip", ".tar.bz2", ".tar.xz", ".tgz"}) {
        if (util::consume_suffix(filename, extension)) {
            return parse_source(filename);
        }
    }
    return std::nullopt;
}

model::Package make_package(const std::string& filename, std::map<std::string, std::string> attributes) {
    const auto parsed = Filename::parse(filename).value();
    std::erase_if(attributes, [](const auto& attribute) { return attribute.second.empty(); });
    for (auto& attribute : attributes) {
        attribute.second = util::as_valid_utf8(attribute.second);
    }
    return {k_name, parsed.project, parsed.version, filename, std::move(attributes)};
}

std::optional<std::string> read_metadata(const std::string& filename, const util::FileSlice& content) {
    // It lies directly inside a top-level folder.
    const std::string_view suffix = is_wheel(filename) ? ".dist-info/METADATA" : "/PKG-INFO";
    return util::read_member(content, [&](std::string_view member) {
        return member.ends_with(suffix) && std::ranges::count(member, '/') == 1;
    });
}

util::Strings metadata_fields(std::string_view metadata, std::string_view name) {
    util::Strings values;
    for (auto line = util::cut(metadata, "\n"); !line.before.empty() && line.before != "\r";
         line = util::cut(line.after, "\n")) { // An empty line starts the description.
        if (const auto field = util::cut(line.before, ":"); util::equal_ignoring_case(field.before, name)) {
            values.emplace_back(util::trim(field.after));
        }
    }
    return values;
}

std::string metadata_field(std::string_view metadata, std::string_view name) {
    const auto values = metadata_fields(metadata, name);
    return values.empty() ? "" : values.front();
}

std::optional<model::Package> identify(const util::Url& url, const util::FileSlice& content) {
    const auto filename = url.filename();
    if (!Filename::parse(filename)) {
        return std::nullopt;
    }
    const auto metadata = read_metadata(filename, content);
    if (!metadata && !is_wheel(filename)) {
        return std::nullopt;
    }
    return make_package(filename,
                        {{k_requires_python, metadata_field(metadata.value_or(""), "Requires-Python")}});
}

} // namespace mirror::ecosystems::pypi
