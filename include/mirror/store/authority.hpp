#pragma once

#include "mirror/net/tls/authority.hpp"
#include "mirror/store/check.hpp"

namespace mirror::store {

// The store's own certificate authority.

/// It is made on first use.
std::shared_ptr<tls::Authority> load_authority(const Layout& layout);
util::Path authority_certificate(const Layout& layout);

/// Destroys it, so that the next use makes another.
void discard_authority(const Layout& layout);

/// Nothing if it is sound, or has not been made yet.
std::optional<Damage> authority_damage(const Layout& layout);
/// Makes another in the place of a damaged one. Returns where that one now is.
util::Path renew_authority(const Layout& layout);

} // namespace mirror::store
