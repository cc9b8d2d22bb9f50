#include "packets.hpp"

namespace mirror::git {

std::optional<std::string_view> take_packet(std::string_view& body) {
    const auto declared = util::parse_number(body.substr(0, k_length_size), 16);
    // Lengths 0 to 2 mark a flush, a delimiter and the end of a response.
    const auto length = std::max<std::uint64_t>(declared.value_or(0), k_length_size);
    if (!declared || *declared == 3 || length > body.size()) {
        return std::nullopt;
    }
    const auto packet = body.substr(0, length);
    body.remove_prefix(length);
    return packet;
}

std::optional<PacketLines> take_lines(std::string_view& body, std::string_view ending) {
    PacketLines lines;
    while (const auto packet = take_packet(body)) {
        if (packet->size() == k_length_size) {
            return *packet == ending ? std::optional(std::move(lines)) : std::nullopt;
        }
        util::consume_suffix(lines.emplace_back(packet->substr(k_length_size)), "\n");
    }
    return std::nullopt;
}

} // namespace mirror::git
