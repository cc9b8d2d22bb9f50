#pragma once

#include "mirror/net/tls/authority.hpp"
#include "mirror/store/layout.hpp"

namespace mirror::daemon {

/// The store's certificate authority, which is made on first use.
std::shared_ptr<tls::Authority> load_own_authority(const store::Layout& layout);

/// Destroys the store's authority, so that the next use makes another.
void discard_own_authority(const store::Layout& layout);

} // namespace mirror::daemon
