#include "mirror/address/internal.hpp"

#include "mirror/util/network.hpp"

#include <arpa/inet.h>

namespace mirror::address {
namespace {

std::string plain_host(const std::string& host) {
    return in_plain_notation(host.substr(0, host.find_last_not_of('.') + 1));
}

} // namespace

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

bool is_local_host(const std::string& host) {
    static const auto k_networks = [] {
        std::vector<util::Network> networks;
        // The last two are the metadata services of AWS and Alibaba Cloud that are not link-local.
        for (const auto* text : {"127.0.0.0/8", "0.0.0.0/8", "::/96", "169.254.0.0/16", "fe80::/10",
                                 "fd00:ec2::254", "100.100.100.200"}) {
            networks.push_back(*util::Network::parse(text));
        }
        return networks;
    }();
    const auto name = plain_host(host);
    return name == "localhost" || name.ends_with(".localhost") || util::any_contains(k_networks, name);
}

bool is_internal_host(const std::string& host) {
    return is_local_host(host) || is_internal_address(plain_host(host));
}

} // namespace mirror::address
