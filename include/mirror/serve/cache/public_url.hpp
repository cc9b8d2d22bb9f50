#pragma once

#include <string>

namespace mirror::cache {

/// True if what the cache has under this URL may be listed and exported. That is not so for a restricted
/// entry. Older versions also kept registries' tokens, and files whose URLs have a token.
bool is_public_url(const std::string& cached_url);

} // namespace mirror::cache
