#pragma once

#include "mirror/serve/cached.hpp"

// Cache entries that are not what a request names, but that serve it where upstream cannot.

namespace mirror::serve {

/// The other URLs whose content is that of `url`.
std::vector<util::Url> equivalent_urls(const util::Url& url, bool takes_plain_http);

/// The entry for a client that takes no encoding; nothing unless it is in gzip.
std::optional<Cached> without_encoding(Cached cached, const util::Path& scratch);

} // namespace mirror::serve
