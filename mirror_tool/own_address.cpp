#include "own_address.hpp"

#include "mirror/util/file.hpp"
#include "mirror/util/text.hpp"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>

#include <array>
#include <memory>

namespace mirror::tool {
namespace {

/// Empty if there is no default route.
std::string default_interface() {
    const auto routes = util::try_read_file("/proc/net/route").value_or("");
    for (const auto line : util::split(routes, '\n')) {
        if (const auto fields = util::words(line); fields.size() > 1 && fields[1] == "00000000") {
            return fields[0];
        }
    }
    return {};
}

/// Empty unless other machines could reach it.
std::string reachable_address(const ifaddrs& interface, int family) {
    std::array<char, NI_MAXHOST> host{};
    if (interface.ifa_addr == nullptr || interface.ifa_addr->sa_family != family ||
        (interface.ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP ||
        getnameinfo(interface.ifa_addr, family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6),
                    host.data(), host.size(), nullptr, 0, NI_NUMERICHOST) != 0) {
        return {};
    }
    return util::contains(host.data(), "%") ? "" : host.data(); // A link-local one needs the client's zone.
}

} // namespace

std::string own_address(bool may_be_ipv6) {
    ifaddrs* first = nullptr;
    const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> all(getifaddrs(&first) == 0 ? first : nullptr,
                                                           freeifaddrs);
    const auto preferred = default_interface(); // Rather than a bridge of Docker's.
    std::string best;
    for (const int family : {AF_INET, may_be_ipv6 ? AF_INET6 : AF_INET}) {
        for (const auto* interface = all.get(); interface != nullptr; interface = interface->ifa_next) {
            auto address = reachable_address(*interface, family);
            if (!address.empty() && interface->ifa_name == preferred) {
                return address;
            }
            best = best.empty() ? address : best;
        }
    }
    return best.empty() ? "127.0.0.1" : best;
}

} // namespace mirror::tool
