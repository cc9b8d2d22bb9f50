#pragma once

#include "context.hpp"
#include "mirror/serve/origin.hpp"

namespace mirror::cache {

/// The entry that the cache holds for one request, if any. With none, each question is answered with no.
class CachedCopy {
public:
    CachedCopy(Context& context, const serve::Query& query);

    /// Looks it up anew, on a worker. A failure is logged once, and then no copy is used.
    http::Task<> look();
    /// These two block. The second also takes one under another spelling, or in another encoding.
    void find();
    void find_equivalent();
    void forget() { m_held.reset(); }

    /// Cache-Status's reason for going upstream.
    const char* why_forwarded() const;
    bool is_usable() const;
    bool may_serve_while_revalidating() const;
    bool may_serve_stale() const;
    /// True unless it is of an error.
    bool is_good() const { return m_held && m_held->entry.status < 400; }
    bool is_variant(const std::string& variant) const { return m_held && m_held->entry.variant == variant; }
    /// True for a web page where this is an archive. A captive portal's must not take the archive's place.
    bool is_supplanted_by_page(const http::Response& response) const;

    bool can_revalidate() const;
    /// Its own validators, or else the client's, to which a 304 is then passed on.
    http::Headers conditions() const;
    /// True for a 304 that is about other content.
    bool is_contradicted_by(const http::Response& response) const;
    /// Stores what a 304 says, and returns the entry's variant.
    http::Task<std::string> renew(const serve::Fetched& fetched);
    /// Takes any entry out of the cache.
    http::Task<> drop();

    /// Each of these needs an entry, and uses it up.
    serve::Reply hit();
    serve::Reply stale();
    serve::Reply revalidated();

private:
    void take(std::optional<serve::Cached> found);
    serve::Reply reply(serve::Outcome outcome, std::string cache_status);

    Context& m_context;
    const serve::Query& m_query;
    const http::Headers& m_headers;
    policy::FreshnessRule m_freshness;
    std::optional<serve::Cached> m_held;
    policy::TimedResponse m_timed;
    bool m_has_failed = false;
};

} // namespace mirror::cache
