#pragma once

#include "mirror/proxy/reply.hpp"

namespace mirror::proxy {

/// One of the daemon's own pages. `authority` is the CA's certificate, in DER, and `direct` lists the hosts
/// that client set-up leaves out of the proxy.
Reply answer_page(const Query& query, store::Store& store, const std::string& authority,
                  const util::Strings& direct);

} // namespace mirror::proxy
