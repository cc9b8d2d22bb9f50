#pragma once

#include "mirror/proxy/reply.hpp"

namespace mirror::proxy {

/// One of the daemon's own pages. `authority` is the CA's certificate, in DER.
Reply answer_page(const Query& query, const std::string& authority);

} // namespace mirror::proxy
