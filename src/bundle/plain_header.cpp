#include "plain_header.hpp"

#include "mirror/util/text.hpp"

#include <fmt/core.h>

namespace mirror::bundle {
namespace {

using namespace std::string_view_literals;

/// One ustar header.
class Record {
public:
    static constexpr std::size_t k_size = 512;

    explicit Record(std::string_view bytes) : m_bytes(bytes) {}

    bool is_plain(char type) const {
        return m_bytes.size() >= k_size && m_bytes[156] == type && m_bytes.substr(257, 5) == "ustar" &&
               prefix().empty() && mode() && checksum();
    }

    std::string_view name() const { return text(0, 100); }
    std::optional<std::uint64_t> size() const { return number(124, 12); }

private:
    std::optional<std::uint64_t> mode() const { return number(100, 8); }
    std::optional<std::uint64_t> checksum() const { return number(148, 8); }
    std::string_view prefix() const { return text(345, 155); }

    std::string_view text(std::size_t offset, std::size_t length) const {
        return util::cut(m_bytes.substr(offset, length), "\0"sv).before;
    }

    std::optional<std::uint64_t> number(std::size_t offset, std::size_t length) const {
        const auto field = m_bytes.substr(offset, length);
        return util::parse_number(field.substr(0, field.find_last_not_of(" \0"sv) + 1), 8);
    }

    std::string_view m_bytes;
};

/// What a member of 8 GiB or more has before its header, and nothing else.
bool is_pax_size(std::string_view bytes, std::uint64_t size) {
    const Record record(bytes);
    const auto entry = fmt::format(" size={}\n", size);
    const auto content =
        fmt::format("{}{}", entry.size() + 2, entry); // Its length counts its own two digits.
    return record.is_plain('x') && record.size() == content.size() &&
           bytes.size() >= k_longest_plain_header && bytes.substr(Record::k_size).starts_with(content);
}

} // namespace

bool is_plain_header(std::string_view bytes, std::string_view name, std::uint64_t size) {
    const bool has_pax_size = is_pax_size(bytes, size);
    const Record record(bytes.substr(has_pax_size ? 2 * Record::k_size : 0));
    return record.is_plain('0') && record.name() == name && (has_pax_size || record.size() == size);
}

} // namespace mirror::bundle
