#pragma once

#include "mirror/net/http/server.hpp"
#include "mirror/serve/mode.hpp"

namespace mirror::offline {

/// Answers from all that is held, however old. Anything else is refused, and listed as a miss.
std::unique_ptr<serve::Mode> make_mode(http::Server& server, std::shared_ptr<serve::Handlers> handlers);

} // namespace mirror::offline
