#pragma once

#include "mirror/serve/cached.hpp"
#include "mirror/serve/holdings.hpp"

namespace mirror::serve {

struct IndexPath;

/// Answers for held files, whether they are asked for by their URL, through Git LFS or through a Python
/// index.
class FileHandler {
public:
    FileHandler(Holdings holdings, util::Path scratch)
        : m_holdings(std::move(holdings)), m_scratch(std::move(scratch)) {}

    /// From all that is held, however old. Nothing if the URL is neither held nor part of an index.
    std::optional<Reply> answer(const Query& query);

    /// The steps of `answer`, for a daemon that puts upstream between them.
    std::optional<Reply> answer_from_snapshots(const Query& query);
    std::optional<Reply> answer_from_index(const Query& query);
    /// The entry that suits a request with these headers. A damaged one counts as absent.
    std::optional<Cached> find_cached(const util::Url& url, const http::Headers& request);

    /// The same, or else one under another spelling of the URL, decoded if the client needs that.
    std::optional<Cached> find_stand_in(const Route& route, const http::Headers& request);
    bool holds(const util::Url& url);
    /// Spares an entry that was just written the hashing before its first use.
    void mark_verified(const store::CacheEntry& entry);

private:
    std::optional<Reply> find_and_send_file(const Query& query);
    std::optional<Reply> find_and_send_package(const Query& query, const IndexPath& path);
    std::optional<Cached> open(store::CacheEntry entry);
    Reply send(const Query& query, const model::File& file);

    Holdings m_holdings;
    util::Path m_scratch;
    store::BlobOpener m_blobs;
};

} // namespace mirror::serve
