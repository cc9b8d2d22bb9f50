#pragma once

#include "mirror/git/protocol.hpp"

// Reads git's pkt-line format.

namespace mirror::git {

constexpr std::size_t k_length_size = 4;
/// In protocol v2, the packet between a command's capabilities and its arguments.
constexpr const char* k_delimiter = "0001";

/// Without their lengths and line breaks.
using PacketLines = std::vector<std::string_view>;

/// Removes the first packet from `body`, and returns it with its length prefix. Nothing if there is none.
std::optional<std::string_view> take_packet(std::string_view& body);

/// Removes the packets up to and including `ending`, and returns their lines. Nothing if it does not come.
std::optional<PacketLines> take_lines(std::string_view& body, std::string_view ending = k_flush);

} // namespace mirror::git
