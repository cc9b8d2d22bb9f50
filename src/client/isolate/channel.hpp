#pragma once

#include "mirror/util/file.hpp"

#include <vector>

namespace mirror::isolate {

/// What passes between an Enclosure and the helper that becomes its program, in this order.
enum class Step : char {
    /// The other side has gone, or has become the program.
    closed,
    /// With the helper's folder in /proc.
    namespaces_made,
    ids_mapped,
    /// With the sockets, in the order of `Sockets`.
    ready,
    start,
    /// With an errno value, and what could not be done.
    failed,
    /// With an errno value.
    not_started,
};

struct Message {
    Step step = Step::closed;
    int code = 0;
    std::string text{};
    std::vector<util::File> files{};
};

/// One end of a socket pair that carries messages and open files.
class Channel {
public:
    explicit Channel(util::File socket) : m_socket(std::move(socket)) {}

    /// If the other side has gone, the next `receive` says so.
    void send(const Message& message) const;
    Message receive() const;

private:
    util::File m_socket;
};

} // namespace mirror::isolate
