#include "tar.hpp"

#include "mirror/util/error.hpp"
#include "mirror/util/text.hpp"
#include "tar_layout.hpp"

#include <archive_entry.h>
#include <fmt/core.h>

#include <utility>

namespace mirror::bundle {
namespace {

/// A fixed date keeps exports reproducible. An old one avoids tar's warning on machines with no clock.
constexpr std::time_t k_member_time = 86'400;

std::string reason(archive* handle) {
    const char* text = archive_error_string(handle);
    return text != nullptr ? text : "unknown error";
}

util::Error cut_short() {
    return util::Error("it is cut short");
}

} // namespace

TarWriter::TarWriter(util::Sink output) : m_output(std::move(output)), m_archive(archive_write_new()) {
    const auto on_write = [](archive*, void* self, const void* bytes, std::size_t size) -> la_ssize_t {
        auto& writer = *static_cast<TarWriter*>(self);
        try {
            // libarchive pads an abandoned archive as it frees it. Drop that output.
            if (std::uncaught_exceptions() == 0) {
                writer.m_output({static_cast<const char*>(bytes), size});
            }
            return static_cast<la_ssize_t>(size);
        } catch (...) {
            writer.m_failure = std::current_exception();
            return -1;
        }
    };
    check(archive_write_set_format_pax_restricted(m_archive.get()));
    check(archive_write_set_bytes_per_block(m_archive.get(), k_block_size));
    check(archive_write_set_bytes_in_last_block(m_archive.get(), 1));
    check(archive_write_open(m_archive.get(), this, nullptr, on_write, nullptr));
}

void TarWriter::begin_member(std::string_view name, std::uint64_t size, mode_t mode) {
    const util::Handle<archive_entry, archive_entry_free> entry(archive_entry_new());
    archive_entry_copy_pathname(entry.get(), std::string(name).c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | mode);
    archive_entry_set_size(entry.get(), static_cast<la_int64_t>(size));
    archive_entry_set_mtime(entry.get(), k_member_time, 0);
    check(archive_write_header(m_archive.get(), entry.get()));
}

void TarWriter::write(std::string_view bytes) {
    check(archive_write_data(m_archive.get(), bytes.data(), bytes.size()));
}

void TarWriter::finish() {
    check(archive_write_close(m_archive.get()));
}

void TarWriter::check(la_ssize_t result) const {
    if (m_failure) {
        std::rethrow_exception(m_failure);
    }
    if (result < 0) {
        throw util::Error("cannot write the tar: " + reason(m_archive.get()));
    }
}

TarReader::TarReader(Input& input)
    : m_input(input), m_block(k_block_size, '\0'), m_archive(archive_read_new()) {
    const auto on_read = [](archive*, void* self, const void** bytes) -> la_ssize_t {
        auto& reader = *static_cast<TarReader*>(self);
        try {
            *bytes = reader.m_block.data();
            return static_cast<la_ssize_t>(reader.read_block());
        } catch (...) {
            reader.m_failure = std::current_exception();
            return -1;
        }
    };
    archive_read_support_format_tar(m_archive.get());
    if (archive_read_open(m_archive.get(), this, nullptr, on_read, nullptr) != ARCHIVE_OK) {
        check(0);
        throw util::Error(m_bytes_read == 0 ? "it is empty" : "it is not a bundle, or its start is damaged");
    }
}

std::size_t TarReader::read_block() {
    const auto tail = std::min(m_block_length, k_longest_plain_header);
    m_before_block.append(m_block, m_block_length - tail, tail);
    m_before_block.erase(0, m_before_block.size() - std::min(m_before_block.size(), k_longest_plain_header));
    const auto count = m_block_length = m_input.read(m_block);
    if (const auto last = std::string_view(m_block.data(), count).find_last_not_of('\0');
        last != std::string::npos) {
        m_end_of_nonzero = m_bytes_read + last + 1;
    }
    m_bytes_read += count;
    m_exhausted = count == 0;
    return count;
}

std::optional<TarReader::Header> TarReader::next() {
    archive_entry* entry = nullptr;
    const int result = archive_read_next_header(m_archive.get(), &entry);
    check(result);
    if (result == ARCHIVE_EOF) {
        require_clean_end();
        return std::nullopt;
    }
    const char* name = archive_entry_pathname(entry);
    Header header = {name != nullptr ? name : "", static_cast<std::uint64_t>(archive_entry_size(entry)),
                     archive_entry_perm(entry)};
    if (archive_entry_filetype(entry) != AE_IFREG || archive_entry_hardlink(entry) != nullptr ||
        archive_entry_sparse_count(entry) != 0) {
        throw util::Error(fmt::format("its member \"{}\" is not a plain file", util::printable(header.name)));
    }
    m_is_plain = m_is_plain && is_plain_header(latest_header(), header.name, header.size);
    return header;
}

/// The raw bytes of the latest header, and some after it. Empty if it is too long to be still buffered.
std::string TarReader::latest_header() const {
    const auto since = m_bytes_read - position();
    const std::string_view block(m_block.data(), m_block_length);
    if (since <= block.size()) {
        return std::string(block.substr(block.size() - since, k_longest_plain_header));
    }
    const auto before = since - block.size();
    return before > m_before_block.size() ? std::string()
                                          : m_before_block.substr(m_before_block.size() - before)
                                                .append(block.substr(0, k_longest_plain_header));
}

void TarReader::read_member(const util::Sink& sink) {
    const void* bytes = nullptr;
    std::size_t size = 0;
    la_int64_t offset = 0;
    for (int result = 0;
         (result = archive_read_data_block(m_archive.get(), &bytes, &size, &offset)) != ARCHIVE_EOF;) {
        check(result);
        sink({static_cast<const char*>(bytes), size});
    }
}

std::uint64_t TarReader::position() const {
    return static_cast<std::uint64_t>(archive_read_header_position(m_archive.get()));
}

/// libarchive takes the end of the input for the end of the tar, and ignores whatever follows the marker.
void TarReader::require_clean_end() {
    const auto marker = position();
    while (read_block() > 0) {
    }
    if (m_bytes_read < marker + k_end_marker_size) {
        throw cut_short();
    }
    if (m_end_of_nonzero > marker) {
        throw util::Error("it has stray bytes after its end");
    }
}

void TarReader::check(la_ssize_t result) const {
    if (m_failure) {
        std::rethrow_exception(m_failure);
    }
    if (result < 0) {
        throw m_exhausted ? cut_short() : util::Error("it is damaged: " + reason(m_archive.get()));
    }
}

} // namespace mirror::bundle
