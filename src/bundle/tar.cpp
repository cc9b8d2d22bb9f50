#include "tar.hpp"

#include "mirror/bundle/signature.hpp"
#include "mirror/util/error.hpp"
#include "mirror/util/text.hpp"

#include <archive_entry.h>
#include <fmt/core.h>

#include <numeric>
#include <utility>

namespace mirror::bundle {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t k_block_size = 256UL * 1024;
constexpr std::size_t k_record_size = 512;
constexpr std::uint64_t k_end_marker_size = 2 * k_record_size;
/// A pax header, its content, and the member's own header.
constexpr std::size_t k_longest_plain_header = 3 * k_record_size;
/// A fixed date keeps exports reproducible. An old one avoids tar's warning on machines with no clock.
constexpr std::time_t k_member_time = 86'400;

std::string reason(archive* handle) {
    const char* text = archive_error_string(handle);
    return text != nullptr ? text : "unknown error";
}

util::Error cut_short() {
    return util::Error("it is cut short");
}

std::uint64_t padded(std::uint64_t size) {
    return (size + k_record_size - 1) / k_record_size * k_record_size;
}

/// Follows where the members go. Sizes that no disk has cannot make it overflow.
class TarCursor {
public:
    TarCursor(const Index& index, TarLayout layout) {
        add(layout.index_size);
        if (layout.is_signed) {
            add(k_signature_size);
        }
        for (const auto& program : index.programs) {
            add(program.size);
        }
    }

    /// Returns where the member's bytes start.
    std::uint64_t add(std::uint64_t size) {
        constexpr std::uint64_t k_needs_pax_header = 1ULL << 33U;
        constexpr std::uint64_t k_largest = 1ULL << 62U;
        const auto start = m_end + (size < k_needs_pax_header ? k_record_size : k_longest_plain_header);
        m_end = std::min(start + padded(std::min(size, k_largest)), k_largest);
        return start;
    }

    std::uint64_t end() const { return m_end; }

private:
    std::uint64_t m_end = 0;
};

struct UstarHeader {
    std::string_view bytes;

    bool is_plain(char type) const {
        return bytes.size() >= k_record_size && bytes[156] == type && bytes.substr(257, 5) == "ustar" &&
               prefix().empty() && mode() && checksum();
    }

    bool matches_checksum() const {
        const auto sum_of = [](std::string_view part) {
            return std::accumulate(part.begin(), part.end(), std::uint64_t{0}, [](auto sum, char byte) {
                return sum + static_cast<unsigned char>(byte);
            });
        };
        // The checksum's own field counts as spaces.
        return bytes.size() == k_record_size &&
               checksum() == sum_of(bytes) - sum_of(bytes.substr(148, 8)) + sum_of("        ");
    }

    std::string_view name() const { return text(0, 100); }
    std::optional<std::uint64_t> mode() const { return number(100, 8); }
    std::optional<std::uint64_t> size() const { return number(124, 12); }
    std::optional<std::uint64_t> checksum() const { return number(148, 8); }
    std::string_view prefix() const { return text(345, 155); }

    std::string_view text(std::size_t offset, std::size_t length) const {
        return util::cut(bytes.substr(offset, length), "\0"sv).before;
    }

    std::optional<std::uint64_t> number(std::size_t offset, std::size_t length) const {
        const auto field = bytes.substr(offset, length);
        return util::parse_number(field.substr(0, field.find_last_not_of(" \0"sv) + 1), 8);
    }
};

/// True for a pax header that gives only a size, which a member of 8 GiB or more needs.
bool is_pax_size(std::string_view bytes, std::uint64_t size) {
    const UstarHeader header{bytes};
    const auto entry = fmt::format(" size={}\n", size);
    const auto content = std::to_string(entry.size() + 2) + entry; // The length counts its own two digits.
    return header.is_plain('x') && header.size() == content.size() &&
           bytes.size() >= k_longest_plain_header && bytes.substr(k_record_size).starts_with(content);
}

/// True if `bytes` start with a header that every tar reads as a regular file of that name and size. Tars
/// differ on global headers, long names and odd numbers, so with those the user's tar could extract something
/// that libarchive never saw.
bool is_plain_header(std::string_view bytes, std::string_view name, std::uint64_t size) {
    const bool has_pax_size = is_pax_size(bytes, size);
    const UstarHeader header{bytes.substr(has_pax_size ? 2 * k_record_size : 0)};
    return header.is_plain('0') && header.name() == name && (has_pax_size || header.size() == size);
}

/// A range that cannot be read counts as zeros, which are no header.
std::string read_records(const util::FileSlice& tar, std::uint64_t offset, std::size_t size) {
    std::string bytes(size, '\0');
    try {
        tar.read_at(offset, bytes);
    } catch (const util::Error& error) {
        if (util::is_shortage(error)) {
            throw;
        }
    }
    return bytes;
}

/// The offset of the next header of a member that a bundle could have, or of the end.
std::uint64_t search_header(const util::FileSlice& tar, std::uint64_t offset) {
    while (offset < tar.length) {
        const auto block = read_records(tar, offset, k_block_size);
        for (std::size_t at = 0; at < block.size(); at += k_record_size, offset += k_record_size) {
            const UstarHeader header{std::string_view(block).substr(at, k_record_size)};
            if (util::contains(header.name(), "blobs/") && header.matches_checksum()) {
                return offset;
            }
        }
    }
    return offset;
}

} // namespace

std::uint64_t tar_size(const Index& index, TarLayout layout) {
    TarCursor cursor(index, layout);
    for (const auto& member : index.members) {
        cursor.add(member.stored_size);
    }
    return cursor.end() + k_end_marker_size;
}

std::vector<std::uint64_t> member_offsets(const Index& index, TarLayout layout) {
    TarCursor cursor(index, layout);
    std::vector<std::uint64_t> offsets;
    offsets.reserve(index.members.size());
    for (const auto& member : index.members) {
        offsets.push_back(cursor.add(member.stored_size));
    }
    return offsets;
}

bool is_member_at(const util::FileSlice& tar, std::uint64_t offset, std::string_view name) {
    const auto record = read_records(tar, offset - k_record_size, k_record_size);
    return UstarHeader{record}.name() == name && UstarHeader{record}.is_plain('0');
}

std::map<std::string, util::ByteRange> find_members(const util::FileSlice& tar, OnBadHeader on_bad_header) {
    std::map<std::string, util::ByteRange> members;
    std::optional<std::uint64_t> pax_size;
    for (std::uint64_t offset = 0; offset < tar.length;) {
        const auto record = read_records(tar, offset, k_record_size);
        const UstarHeader header{record};
        offset += k_record_size;
        const auto size = pax_size ? std::exchange(pax_size, {}) : header.size();
        if (!header.matches_checksum() || !size || *size > tar.length) {
            offset = on_bad_header == OnBadHeader::stop ? tar.length : search_header(tar, offset);
            continue;
        }
        if (header.is_plain('x')) {
            const auto fields = read_records(tar, offset, std::min<std::uint64_t>(*size, k_record_size));
            pax_size = util::parse_number(util::cut(util::cut(fields, " size=").after, "\n").before);
        } else {
            members.emplace(header.name(), util::ByteRange{offset, *size});
        }
        offset += padded(*size);
    }
    return members;
}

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
