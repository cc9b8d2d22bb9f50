#pragma once

#include "mirror/proxy/responder.hpp"

namespace mirror::proxy {

/// One of the daemon's own pages.
Reply answer_page(const Query& query, store::Store& store, const Identity& identity);

} // namespace mirror::proxy
