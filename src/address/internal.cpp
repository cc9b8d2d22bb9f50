#include "mirror/address/internal.hpp"

#include "mirror/util/network.hpp"

#include <arpa/inet.h>

namespace mirror::address {

bool is_internal_address(std::string_view address) {
    static const auto k_networks = [] {
        auto networks = util::private_networks();
        // Unspecified and IPv4-compatible addresses, carrier-grade NAT, and multicast.
        for (const auto* text : {"0.0.0.0/8", "::/96", "100.64.0.0/10", "224.0.0.0/3", "ff00::/8"}) {
            networks.push_back(*util::Network::parse(text));
        }
        return networks;
    }();
    return util::any_contains(k_networks, address);
}

std::string in_plain_notation(const std::string& host) {
    in_addr parsed{};
    std::array<char, INET_ADDRSTRLEN> text{};
    const bool is_v4 = inet_aton(host.c_str(), &parsed) != 0;
    return is_v4 ? inet_ntop(AF_INET, &parsed, text.data(), text.size()) : host;
}

bool is_internal_host(const std::string& host) {
    const auto name = host.substr(0, host.find_last_not_of('.') + 1);
    return name == "localhost" || name.ends_with(".localhost") ||
           is_internal_address(in_plain_notation(name));
}

} // namespace mirror::address
