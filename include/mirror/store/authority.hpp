#pragma once

#include "mirror/net/tls/authority.hpp"
#include "mirror/store/check.hpp"

namespace mirror::store {

// The store's own certificate authority.

/// Generates the authority on first use.
std::shared_ptr<tls::Authority> load_authority(const Layout& layout);
util::Path authority_certificate(const Layout& layout);
/// Throws for a read-only store that has none, since `load_authority` then makes a temporary one.
void require_lasting_authority(const Layout& layout);

/// Deletes the authority, so that the next use generates another.
void discard_authority(const Layout& layout);

/// Returns nothing if the authority is sound, or does not exist yet.
std::optional<Damage> authority_damage(const Layout& layout);
/// Replaces a damaged authority with a new one. Returns where the damaged one was moved.
util::Path renew_authority(const Layout& layout);

} // namespace mirror::store
