#include "channel.hpp"

#include "mirror/util/error.hpp"

#include <sys/socket.h>

#include <array>
#include <cstring>

namespace mirror::isolate {
namespace {

constexpr std::size_t k_most_files = 8;

struct Packet {
    Step step;
    int code;
    std::array<char, 1024> text;
};

/// Room for one packet and its descriptors.
struct Envelope {
    Envelope() {
        header.msg_iov = &content;
        header.msg_iovlen = 1;
        header.msg_control = control.data();
        header.msg_controllen = control.size();
    }

    Packet packet{};
    iovec content{&packet, sizeof(packet)};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(k_most_files * sizeof(int))> control{};
    msghdr header{};
};

} // namespace

void Channel::send(const Message& message) const {
    Envelope envelope;
    envelope.packet.step = message.step;
    envelope.packet.code = message.code;
    message.text.copy(envelope.packet.text.data(), envelope.packet.text.size() - 1);

    std::array<int, k_most_files> descriptors{};
    for (std::size_t i = 0; i < message.files.size(); ++i) {
        descriptors.at(i) = message.files[i].descriptor();
    }
    const auto size = message.files.size() * sizeof(int);
    auto* rights = reinterpret_cast<cmsghdr*>(envelope.control.data());
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(size);
    std::memcpy(CMSG_DATA(rights), descriptors.data(), size);
    envelope.header.msg_controllen = size == 0 ? 0 : CMSG_SPACE(size);
    if (sendmsg(m_socket.descriptor(), &envelope.header, MSG_NOSIGNAL) < 0 && errno != EPIPE &&
        errno != ECONNRESET) {
        util::throw_system_error("write to the process that isolates the command");
    }
}

Message Channel::receive() const {
    Envelope envelope;
    ssize_t size = 0;
    do {
        size = recvmsg(m_socket.descriptor(), &envelope.header, MSG_CMSG_CLOEXEC);
    } while (size < 0 && errno == EINTR);
    if (size < 0 && errno != ECONNRESET) {
        util::throw_system_error("read from the process that isolates the command");
    }
    if (size <= 0) {
        return {};
    }
    envelope.packet.text.back() = '\0';
    Message message = {envelope.packet.step, envelope.packet.code, envelope.packet.text.data()};
    if (auto* rights = CMSG_FIRSTHDR(&envelope.header)) {
        for (std::size_t offset = 0; CMSG_LEN(offset) < rights->cmsg_len; offset += sizeof(int)) {
            int descriptor = -1;
            std::memcpy(&descriptor, CMSG_DATA(rights) + offset, sizeof(int));
            message.files.emplace_back(descriptor, "a descriptor from the command's namespaces");
        }
    }
    if ((envelope.header.msg_flags & MSG_CTRUNC) != 0) {
        util::throw_system_error("take the command's sockets", EMFILE);
    }
    return message;
}

} // namespace mirror::isolate
