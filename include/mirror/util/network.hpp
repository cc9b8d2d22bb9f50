#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

namespace mirror::util {

/// A range of IP addresses. IPv4 is held as IPv4-mapped IPv6, so both spellings of an address agree.
class Network {
public:
    /// ADDRESS/BITS, or a single address.
    static std::optional<Network> parse(std::string_view text);

    /// False if `address` is not an IP address.
    bool contains(std::string_view address) const;

private:
    std::array<unsigned char, 16> m_bytes{};
    unsigned m_bits = 128;
};

bool any_contains(const std::vector<Network>& networks, std::string_view address);

/// Loopback, link-local and private ranges.
const std::vector<Network>& private_networks();

} // namespace mirror::util
