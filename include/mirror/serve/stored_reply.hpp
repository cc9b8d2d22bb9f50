#pragma once

#include "mirror/net/http/range.hpp"
#include "mirror/serve/reply.hpp"
#include "mirror/store/cache_entries.hpp"

namespace mirror::serve {

// Replies made from stored responses: a snapshot's, a recording's or the cache's.

/// A cache entry, open and checked.
struct Cached {
    store::CacheEntry entry;
    store::Content content;
};

/// Applies the request's conditions and range to a response whose body has `size` bytes, and says which of
/// them to send. See http::Representation for `dates_are_ordered`.
http::Portion narrow(http::Response& response, const http::Request& request, std::uint64_t size,
                     bool dates_are_ordered = true);

Reply file_reply(const http::Request& request, const model::File& file, store::Content content);
Reply cached_reply(const http::Request& request, Cached cached);

} // namespace mirror::serve
