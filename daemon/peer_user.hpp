#pragma once

#include "mirror/net/http/asio.hpp"

#include <optional>

namespace mirror::daemon {

/// The user who owns the client's end of a local connection, if the kernel can tell.
std::optional<uid_t> peer_user(const http::Endpoint& client, const http::Endpoint& self);

} // namespace mirror::daemon
