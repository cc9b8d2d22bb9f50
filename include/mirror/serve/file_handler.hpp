#pragma once

#include "mirror/serve/holdings.hpp"
#include "mirror/serve/stored_reply.hpp"

namespace mirror::serve {

/// Finds held files. Each look-up blocks, gives nothing for what is not held, and throws for what is damaged.
class FileHandler {
public:
    FileHandler(Holdings holdings, util::Path scratch)
        : m_holdings(std::move(holdings)), m_scratch(std::move(scratch)) {}

    std::optional<Reply> answer_from_snapshots(const Query& query) const;
    /// The cache entry that suits a request with these headers, however old.
    std::optional<Cached> find_cached(const util::Url& url, const http::Headers& request) const;
    /// The same, or else an equivalent: the entry for another spelling of the URL, or one decoded from gzip.
    std::optional<Cached> find_equivalent(const Route& route, const http::Headers& request) const;
    bool holds(const util::Url& url) const;

    Reply send(const Query& query, const model::File& file) const;
    /// Nothing if it has been evicted since it was found.
    std::optional<Cached> open(store::CacheEntry entry) const;

private:
    std::optional<Cached> find_decoded(const util::Url& url, http::Headers request) const;

    Holdings m_holdings;
    util::Path m_scratch;
};

} // namespace mirror::serve
