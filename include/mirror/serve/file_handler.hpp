#pragma once

#include "mirror/serve/holdings.hpp"
#include "mirror/serve/reply.hpp"
#include "mirror/store/cache_entries.hpp"

namespace mirror::serve {

/// A cache entry, open and checked.
struct Cached {
    store::CacheEntry entry;
    store::Content content;
};

Reply file_reply(const http::Request& request, const model::File& file, store::Content content);
Reply cached_reply(const http::Request& request, Cached cached);

bool is_labelled_gzip(const store::CacheEntry& entry);
/// As that, but false for a .tar.gz, where the label only describes the file itself.
bool needs_decoding(const store::CacheEntry& entry);

/// Writes the decoded body to a new file, and gives `response` its digest and size.
util::FileSlice decode_body(const util::FileSlice& body, const util::Path& file, model::Response& response);

/// Finds held files. Each look-up blocks, gives nothing for what is not held, and throws for what is damaged.
class FileHandler {
public:
    FileHandler(Holdings holdings, util::Path scratch)
        : m_holdings(std::move(holdings)), m_scratch(std::move(scratch)) {}

    std::optional<Reply> answer_from_snapshots(const Query& query) const;
    /// Acts as a package index, on any host, for the held packages. An index page with no files is a miss.
    /// Returns nothing if the URL is not an index's, or names a file that is not held.
    std::optional<Reply> answer_as_index(const Query& query) const;
    /// The cache entry that suits a request with these headers, however old.
    std::optional<Cached> find_cached(const util::Url& url, const http::Headers& request) const;
    /// The same, or else an equivalent: the entry for another spelling of the URL, or one decoded from gzip.
    std::optional<Cached> find_equivalent(const Route& route, const http::Headers& request) const;
    bool holds(const util::Url& url) const;

private:
    Reply send(const Query& query, const model::File& file) const;
    /// Returns nothing if the entry was evicted after it was found.
    std::optional<Cached> open(store::CacheEntry entry) const;
    std::optional<Cached> find_decoded(const util::Url& url, http::Headers request) const;

    Holdings m_holdings;
    util::Path m_scratch;
};

} // namespace mirror::serve
