#pragma once

#include "mirror/store/cache_entries.hpp"

namespace mirror::serve {

// Undoing a cache entry's Content-Encoding, for a client or a bundle that takes none.

bool is_labelled_gzip(const store::CacheEntry& entry);
/// As that, but false for a .tar.gz, where the label only describes the file itself.
bool needs_decoding(const store::CacheEntry& entry);

/// Writes the decoded body to a new file, and gives `response` its digest and size.
util::FileSlice decode_body(const util::FileSlice& body, const util::Path& file, model::Response& response);

} // namespace mirror::serve
