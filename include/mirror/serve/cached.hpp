#pragma once

#include "mirror/net/http/range.hpp"
#include "mirror/net/policy/freshness.hpp"
#include "mirror/serve/reply.hpp"

// Replies made from what a daemon has fetched, for its cache or for a recording.

namespace mirror::serve {

/// A cache entry, open and checked.
struct Cached {
    store::CacheEntry entry;
    policy::TimedResponse dated;
    util::File file;
    util::Path path;
};

policy::TimedResponse dated_of(const store::CacheEntry& entry);

/// Applies the request's conditions and range to a response whose body has `size` bytes, and says which of
/// them to send.
http::Portion narrow(http::Response& response, const http::Request& request, std::uint64_t size);

Reply cached_reply(const http::Request& request, Cached cached);

http::Response response_of(const model::Replay& replay);

/// For a file that has a `replay`.
Reply replayed_reply(const http::Request& request, const model::File& file, util::File body);

} // namespace mirror::serve
