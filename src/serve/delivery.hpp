#pragma once

#include "mirror/net/http/writer.hpp"
#include "mirror/serve/reply.hpp"

namespace mirror::serve {

/// Sends a reply. Throws if its body cannot be finished; the connection must then be dropped, which is how
/// the client learns of it.
http::Task<> deliver(http::Writer& writer, Reply& reply);

/// Nothing for a body that is larger or still arriving.
std::optional<std::string> read_small_body(const Reply& reply, std::uint64_t largest);

/// Nothing if it is not known.
std::optional<std::uint64_t> body_size(const Reply& reply);

} // namespace mirror::serve
