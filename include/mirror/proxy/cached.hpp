#pragma once

#include "mirror/http/range.hpp"
#include "mirror/policy/freshness.hpp"
#include "mirror/proxy/reply.hpp"

// Replies made from what the daemon has fetched.

namespace mirror::proxy {

/// A cache entry, open and checked.
struct Cached {
    store::CacheEntry entry;
    policy::Dated dated;
    util::File file;
};

policy::Dated dated_of(const store::CacheEntry& entry);

/// Applies the request's conditions and range to a response whose body has `size` bytes, and says which of
/// them to send.
http::Portion narrow(http::Response& response, const http::Request& request, std::uint64_t size);

Reply cached_reply(const http::Request& request, Cached cached);

} // namespace mirror::proxy
