#include "mirror/ecosystems/pypi/metadata.hpp"

#include "mirror/util/handle.hpp"

#include <archive.h>
#include <archive_entry.h>

namespace mirror::pypi {
namespace {

/// The start of the metadata file that lies directly inside a top-level folder and ends in `suffix`.
std::optional<std::string> read_metadata(const util::Path& content, std::string_view suffix) {
    constexpr std::size_t k_block_size = 64UL * 1024;
    const util::Handle<archive, archive_read_free> reader(archive_read_new());
    archive_read_support_format_tar(reader.get());
    archive_read_support_format_zip(reader.get());
    archive_read_support_filter_gzip(reader.get());
    archive_read_support_filter_bzip2(reader.get());
    archive_read_support_filter_xz(reader.get());
    if (archive_read_open_filename(reader.get(), content.c_str(), k_block_size) != ARCHIVE_OK) {
        return std::nullopt;
    }
    // A zip's members are skipped by seeking, but a tar's must be decoded, and may be made to never end.
    constexpr la_int64_t k_furthest = 1LL << 30U;
    archive_entry* entry = nullptr;
    for (;;) {
        const int result = archive_read_next_header(reader.get(), &entry);
        if (result != ARCHIVE_OK && result != ARCHIVE_WARN) {
            return std::nullopt;
        }
        const char* pathname = archive_entry_pathname(entry);
        const std::string_view name = pathname != nullptr ? pathname : "";
        if (name.ends_with(suffix) && std::count(name.begin(), name.end(), '/') == 1) {
            std::string text(4 * k_block_size, '\0');
            const auto size = archive_read_data(reader.get(), text.data(), text.size());
            text.resize(size > 0 ? static_cast<std::size_t>(size) : 0);
            return text;
        }
        if ((archive_format(reader.get()) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR &&
            archive_entry_size(entry) > k_furthest - archive_filter_bytes(reader.get(), 0)) {
            return std::nullopt;
        }
    }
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

std::optional<Distribution> identify(const std::string& filename, const util::Path& content) {
    const auto name = Filename::parse(filename);
    if (!name) {
        return std::nullopt;
    }
    const auto metadata = read_metadata(content, name->is_wheel() ? ".dist-info/METADATA" : "/PKG-INFO");
    if (!metadata && !name->is_wheel()) {
        return std::nullopt;
    }
    return Distribution{name->project, filename, requires_python(metadata.value_or(""))};
}

} // namespace mirror::pypi
