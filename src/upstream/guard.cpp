#include "mirror/upstream/guard.hpp"

#include "mirror/upstream/client.hpp"

#include <fmt/core.h>

#include <arpa/inet.h>

namespace mirror::upstream {
namespace {

const std::vector<util::Network>& inner_networks() {
    static const auto k_networks = [] {
        auto networks = util::private_networks();
        // This host, carriers' own networks, and multicast.
        for (const auto* text : {"0.0.0.0/8", "::/96", "100.64.0.0/10", "224.0.0.0/3", "ff00::/8"}) {
            networks.push_back(*util::Network::parse(text));
        }
        return networks;
    }();
    return k_networks;
}

} // namespace

void require_allowed_address(const Settings& settings, const std::string& address) {
    if (util::any_contains(inner_networks(), address) && !util::any_contains(settings.allowed, address)) {
        throw Failure(403, fmt::format("{} is a loopback, link-local or private address", address),
                      "The mirror's operator can open it with --allow-upstream, or send clients there "
                      "themselves with --direct.");
    }
}

void require_allowed_site(const Settings& settings, const util::Url& site) {
    constexpr std::uint16_t k_first_unprivileged = 1024;
    const auto port = site.effective_port();
    const auto& listed = settings.connect_ports;
    if (port < k_first_unprivileged && port != 80 && port != 443 &&
        std::find(listed.begin(), listed.end(), port) == listed.end()) {
        throw Failure(403, fmt::format("port {} is not for HTTP", port),
                      "The mirror's operator can open it with --connect-port.");
    }
    // Resolvers also take forms such as 127.1 and 0x7f000001.
    in_addr parsed{};
    std::array<char, INET_ADDRSTRLEN> text{};
    const bool is_v4 = inet_aton(site.host.c_str(), &parsed) != 0;
    require_allowed_address(settings,
                            is_v4 ? inet_ntop(AF_INET, &parsed, text.data(), text.size()) : site.host);
}

} // namespace mirror::upstream
