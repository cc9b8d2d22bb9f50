#include "mirror/util/network.hpp"

#include "mirror/util/text.hpp"

#include <fmt/core.h>

#include <arpa/inet.h>

namespace mirror::util {

std::optional<Network> Network::parse(std::string_view text) {
    constexpr unsigned k_mapped_prefix_bits = 96;
    const auto halves = cut(text, "/");
    const bool is_v4 = !util::contains(halves.before, ":");
    const auto address = fmt::format("{}{}", is_v4 ? "::ffff:" : "", cut(halves.before, "%").before);
    Network network;
    if ((is_v4 && !util::contains(address, ".")) ||
        inet_pton(AF_INET6, address.c_str(), network.m_bytes.data()) != 1) {
        return std::nullopt;
    }
    if (halves.found) {
        const unsigned skipped = is_v4 ? k_mapped_prefix_bits : 0;
        const auto bits = parse_number(halves.after);
        if (!bits || *bits > network.m_bits - skipped) {
            return std::nullopt;
        }
        network.m_bits = skipped + static_cast<unsigned>(*bits);
    }
    return network;
}

bool Network::contains(std::string_view address) const {
    const auto other = parse(address);
    for (unsigned bit = 0; other && bit < m_bits; ++bit) {
        if (((m_bytes.at(bit / 8) ^ other->m_bytes.at(bit / 8)) & (0x80U >> (bit % 8))) != 0) {
            return false;
        }
    }
    return other.has_value();
}

bool any_contains(const std::vector<Network>& networks, std::string_view address) {
    return std::ranges::any_of(networks, [&](const auto& network) { return network.contains(address); });
}

const std::vector<Network>& private_networks() {
    static const auto k_networks = [] {
        std::vector<Network> networks;
        for (const auto* text : {"127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16",
                                 "169.254.0.0/16", "::1", "fc00::/7", "fe80::/10"}) {
            networks.push_back(*Network::parse(text));
        }
        return networks;
    }();
    return k_networks;
}

} // namespace mirror::util
