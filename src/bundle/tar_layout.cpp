#include "tar_layout.hpp"

#include "mirror/bundle/signature.hpp"
#include "mirror/util/error.hpp"
#include "mirror/util/text.hpp"

#include <fmt/core.h>

#include <numeric>
#include <utility>

namespace mirror::bundle {
namespace {

using namespace std::string_view_literals;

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

bool is_plain_header(std::string_view bytes, std::string_view name, std::uint64_t size) {
    const bool has_pax_size = is_pax_size(bytes, size);
    const UstarHeader header{bytes.substr(has_pax_size ? 2 * k_record_size : 0)};
    return header.is_plain('0') && header.name() == name && (has_pax_size || header.size() == size);
}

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

} // namespace mirror::bundle
