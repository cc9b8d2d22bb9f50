#pragma once

#include "mirror/serve/holdings.hpp"
#include "mirror/serve/reply.hpp"
#include "mirror/serve/stored_files.hpp"
#include "mirror/store/cache_entries.hpp"

namespace mirror::serve {

/// A cache entry, open.
struct Cached {
    store::CacheEntry entry;
    store::Content content;
};

/// Applies the request's conditions and range, and blocks to check the start of that range. See
/// http::Representation for `dates_are_ordered`.
Reply stored_reply(const http::Request& request, http::Response head, const std::string& sha256,
                   store::Content content, bool dates_are_ordered);
Reply generated_reply(const http::Request& request, const ecosystems::IndexPage& page);
Reply file_reply(const http::Request& request, const model::File& file, store::Content content);
Reply cached_reply(const http::Request& request, Cached cached);

/// False for the reply of an index that holds nothing of what was asked for.
inline bool is_from_held_packages(const Reply& reply) {
    return reply.made_from.has_value();
}

/// The URL itself, then the other URLs that have the same content.
std::vector<util::Url> equivalent_urls(const Route& route);

bool is_labelled_gzip(const store::CacheEntry& entry);
/// True if labelled gzip, except for a .tar.gz, whose label only describes the file itself.
bool needs_decoding(const store::CacheEntry& entry);

/// Decodes a gzipped body into a new file, and sets the digest and size in `response`.
util::FileSlice decode_body(const util::FileSlice& body, const util::Path& file, model::Response& response);

/// Finds held files. Look-ups block. They return nothing for a missing file, and throw for a damaged one.
class FileHandler {
public:
    enum class Listed {
        all_held,
        only_snapshots,
        /// The same, in the place of upstream's 404.
        absent_upstream,
    };

    FileHandler(Holdings holdings, util::Path scratch)
        : m_holdings(std::move(holdings)), m_scratch(std::move(scratch)) {}

    std::optional<Reply> answer_from_snapshots(const Query& query) const;
    /// True only if that would return nothing. It does not block.
    bool snapshots_surely_lack(const Query& query) const;
    /// Acts as a package index, on any host, for the held packages. An index page with no files is a miss.
    /// Returns nothing if the URL is not an index's, or names a file that is not held.
    /// `upstream` is what upstream has just answered to a HEAD, if it was asked.
    std::optional<Reply> answer_as_index(const Query& query, Listed listed = Listed::all_held,
                                         const http::Headers* upstream = nullptr) const;
    /// The cache entry that suits a request with these headers, however old. It checks the start of what
    /// `to_answer` asks for, so that `cached_reply` does not block. Without that, it reads no content.
    std::optional<Cached> find_cached(const util::Url& url, const http::Headers& request,
                                      const http::Request* to_answer = nullptr) const;
    /// Like `find_cached`, but also tries other spellings of the URL, and decoding a gzipped entry.
    std::optional<Cached> find_equivalent(const Route& route, const http::Headers& request,
                                          const http::Request* to_answer = nullptr) const;
    /// Null unless the cache is served.
    store::Cache* cache() const { return m_holdings.includes_cache ? &m_holdings.store.cache : nullptr; }
    bool holds(const util::Url& url) const;
    /// `key` is a model::Package's.
    bool holds_package(const std::string& key) const;

private:
    std::optional<Reply> answer_by_url(const Query& query) const;
    Reply send(const Query& query, const model::File& file) const;
    std::optional<Reply> send(const Query& query, const StoredFiles::Record& record,
                              const ecosystems::LabelledFile& labelled) const;
    /// Returns nothing if the entry was evicted after it was found.
    std::optional<Cached> open(store::CacheEntry entry, const http::Request* to_answer) const;
    std::optional<Cached> find_decoded(const util::Url& url, http::Headers request) const;

    Holdings m_holdings;
    util::Path m_scratch;
    mutable Memo m_memo;
};

} // namespace mirror::serve
