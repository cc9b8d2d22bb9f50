#pragma once

#include "mirror/http/server.hpp"
#include "mirror/http/writer.hpp"
#include "mirror/proxy/reply.hpp"

namespace mirror::proxy {

/// Sends a reply. Throws if its body cannot be finished; the connection must then be dropped, which is how
/// the client learns of it.
http::Task<> deliver(http::Writer& writer, Reply& reply, http::Server& server);

} // namespace mirror::proxy
