#include "peer_user.hpp"

#include "mirror/util/file.hpp"
#include "mirror/util/text.hpp"

#include <fmt/core.h>

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>

// A closed socket appears to belong to root, but has no inode. Both lookups check for that.

namespace mirror::daemon {
namespace {

std::uint32_t wire_address(const http::Endpoint& endpoint) {
    return htonl(endpoint.address().to_v4().to_uint());
}

std::optional<uid_t> ask_netlink(const http::Endpoint& client, const http::Endpoint& self) {
    struct {
        nlmsghdr header;
        inet_diag_req_v2 body;
    } request{};
    request.header.nlmsg_len = sizeof(request);
    request.header.nlmsg_type = SOCK_DIAG_BY_FAMILY;
    request.header.nlmsg_flags = NLM_F_REQUEST;
    request.body.sdiag_family = AF_INET;
    request.body.sdiag_protocol = IPPROTO_TCP;
    request.body.idiag_states = ~0U;
    auto& id = request.body.id;
    id.idiag_sport = htons(client.port());
    id.idiag_dport = htons(self.port());
    id.idiag_src[0] = wire_address(client);
    id.idiag_dst[0] = wire_address(self);
    id.idiag_cookie[0] = id.idiag_cookie[1] = INET_DIAG_NOCOOKIE;

    struct {
        nlmsghdr header;
        inet_diag_msg body;
    } reply{};
    const util::File channel(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG),
                             "a netlink socket");
    const bool answered = send(channel.descriptor(), &request, sizeof(request), 0) > 0 &&
                          recv(channel.descriptor(), &reply, sizeof(reply), 0) == sizeof(reply) &&
                          reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY;
    // With no such connection, the kernel answers with any listener on the client's port.
    return answered && reply.body.idiag_inode != 0 && reply.body.id.idiag_dport == id.idiag_dport
               ? std::optional(reply.body.idiag_uid)
               : std::nullopt;
}

/// The slow fallback for kernels that were built without socket diagnostics.
std::optional<uid_t> ask_proc(const http::Endpoint& client, const http::Endpoint& self) {
    const auto spelled = [](const http::Endpoint& end) {
        return fmt::format("{:08X}:{:04X}", wire_address(end), end.port());
    };
    // Java reaches IPv4 addresses from IPv6 sockets.
    for (const auto& [table, prefix] :
         {std::pair("/proc/net/tcp", ""), {"/proc/net/tcp6", "0000000000000000FFFF0000"}}) {
        const auto text = util::try_read_file(table).value_or("");
        const auto found =
            util::cut(text, fmt::format(" {0}{1} {0}{2} ", prefix, spelled(client), spelled(self)));
        // State, queues, timer, retransmits, user, timeout, inode.
        if (const auto fields = util::words(util::cut(found.after, "\n").before);
            fields.size() > 6 && fields[6] != "0") {
            return util::parse_number(fields[4]);
        }
    }
    return std::nullopt;
}

} // namespace

std::optional<uid_t> peer_user(const http::Endpoint& client, const http::Endpoint& self) {
    if (!client.address().is_v4()) {
        return std::nullopt;
    }
    const auto user = ask_netlink(client, self);
    return user ? user : ask_proc(client, self);
}

} // namespace mirror::daemon
