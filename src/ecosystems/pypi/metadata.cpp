#include "mirror/ecosystems/pypi/metadata.hpp"

#include "mirror/ecosystems/archive.hpp"

namespace mirror::ecosystems::pypi {
namespace {

/// The start of the metadata file that lies directly inside a top-level folder and ends in `suffix`.
std::optional<std::string> read_metadata(const util::FileSlice& content, std::string_view suffix) {
    return read_member(content, [&](std::string_view name) {
        return name.ends_with(suffix) && std::count(name.begin(), name.end(), '/') == 1;
    });
}

std::string requires_python(std::string_view metadata) {
    for (const auto line : util::split(metadata, '\n')) {
        if (line.empty() || line == "\r") {
            break; // The description follows.
        }
        if (const auto field = util::cut(line, ":");
            util::equal_ignoring_case(field.before, "Requires-Python")) {
            return std::string(util::trim(field.after));
        }
    }
    return {};
}

} // namespace

std::optional<model::Package> identify(const std::string& filename, const util::FileSlice& content) {
    const auto name = Filename::parse(filename);
    if (!name) {
        return std::nullopt;
    }
    const auto metadata = read_metadata(content, name->is_wheel() ? ".dist-info/METADATA" : "/PKG-INFO");
    if (!metadata && !name->is_wheel()) {
        return std::nullopt;
    }
    return make_package(filename, requires_python(metadata.value_or("")));
}

} // namespace mirror::ecosystems::pypi
