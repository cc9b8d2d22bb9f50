#pragma once

#include "mirror/serve/answerer.hpp"
#include "mirrors.hpp"

namespace mirror::cache {

/// Relays /TICKET/SCHEME/HOST/PATH for the git of a refresh that is under way. That git then needs to know
/// nothing of parent proxies, trust, rewrites or forbidden addresses, and cannot get round them.
std::shared_ptr<serve::Answerer> make_gateway(http::Server& server, Mirrors& mirrors);

} // namespace mirror::cache
