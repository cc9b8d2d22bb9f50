#include "mirror/client/isolate/dns.hpp"

#include "mirror/util/text.hpp"

#include <netinet/in.h>

namespace mirror::isolate {
namespace {

constexpr std::size_t k_header_size = 12;
constexpr std::size_t k_longest_label = 63;
constexpr std::size_t k_longest_name = 255;
/// The zero that ends a question's name, then its type and its class.
constexpr std::size_t k_question_tail = 5;
constexpr std::uint32_t k_address_type = 1;
constexpr std::uint32_t k_pointer_type = 12;
constexpr std::uint32_t k_internet_class = 1;
constexpr std::uint32_t k_ttl = 0; // So that a lookup precedes each connection.

constexpr std::uint32_t k_reply_and_opcode = 0xf800;
constexpr std::uint32_t k_recursion_desired = 0x0100;
constexpr std::uint32_t k_final_reply = 0x8480;
constexpr std::uint32_t k_no_such_name = 3;
constexpr std::uint32_t k_name_in_question = 0xc000 | k_header_size;

std::uint32_t uint16_at(std::string_view bytes, std::size_t offset) {
    return static_cast<unsigned char>(bytes[offset]) * 256U + static_cast<unsigned char>(bytes[offset + 1]);
}

void append_uint16s(std::string& bytes, std::initializer_list<std::uint32_t> values) {
    for (const auto value : values) {
        bytes += static_cast<char>(value >> 8U);
        bytes += static_cast<char>(value);
    }
}

} // namespace

std::optional<Lookup> answer_query(std::string_view packet) {
    if (packet.size() < k_header_size || (uint16_at(packet, 2) & k_reply_and_opcode) != 0 ||
        uint16_at(packet, 4) != 1) {
        return std::nullopt;
    }
    util::Strings labels;
    auto end = k_header_size;
    while (end < packet.size() && packet[end] != '\0') {
        const std::size_t length = static_cast<unsigned char>(packet[end]);
        if (length > k_longest_label) {
            return std::nullopt;
        }
        labels.push_back(util::to_lower(packet.substr(end + 1, length)));
        end += length + 1;
    }
    if (end - k_header_size >= k_longest_name || end + k_question_tail > packet.size()) {
        return std::nullopt;
    }
    const auto type = uint16_at(packet, end + 1);
    const bool has_answer = type == k_address_type && uint16_at(packet, end + 3) == k_internet_class;

    Lookup lookup;
    const auto flags = k_final_reply | (uint16_at(packet, 2) & k_recursion_desired) |
                       (type == k_pointer_type ? k_no_such_name : 0U);
    append_uint16s(lookup.reply, {uint16_at(packet, 0), flags, 1, has_answer ? 1U : 0U, 0, 0});
    lookup.reply += packet.substr(k_header_size, end + k_question_tail - k_header_size);
    if (has_answer) {
        const bool is_local = !labels.empty() && labels.back() == "localhost";
        const std::uint32_t address = is_local ? INADDR_LOOPBACK : k_site_address;
        append_uint16s(lookup.reply, {k_name_in_question, k_address_type, k_internet_class, 0, k_ttl, 4,
                                      address >> 16U, address});
        lookup.name = is_local ? "" : util::join(labels, ".");
    }
    return lookup;
}

} // namespace mirror::isolate
