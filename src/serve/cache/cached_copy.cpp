#include "cached_copy.hpp"

#include "mirror/address/file_key.hpp"
#include "mirror/ecosystems/table.hpp"
#include "mirror/net/policy/storage.hpp"
#include "mirror/serve/recent_replies.hpp"

#include <fmt/core.h>

namespace mirror::cache {

CachedCopy::CachedCopy(Context& context, const serve::Query& query)
    : m_context(context), m_query(query), m_headers(query.request.headers),
      m_freshness(policy::freshness_rule_for(query.route.url, ecosystems::classify(query.route.url),
                                             context.options.rules)) {}

http::Task<> CachedCopy::look() {
    forget();
    const std::function<void()> job = [this] {
        m_has_failed = true;
        find();
        m_has_failed = false;
    };
    if (!m_has_failed) {
        co_await try_offload(m_context, job);
    }
}

void CachedCopy::find() {
    take(m_context.handlers->files.find_cached(m_query.route.url, m_headers));
}

void CachedCopy::find_equivalent() {
    take(m_context.handlers->files.find_equivalent(m_query.route, m_headers));
}

void CachedCopy::take(std::optional<serve::Cached> found) {
    m_held = std::move(found);
    m_timed = m_held ? m_held->entry.timed() : policy::TimedResponse();
}

const char* CachedCopy::why_forwarded() const {
    if (!m_held) {
        return "uri-miss";
    }
    return policy::demands_validation(m_headers) ? "request" : "stale";
}

bool CachedCopy::is_usable() const {
    return m_held && policy::is_usable(m_timed, m_freshness, m_headers, http::now());
}

bool CachedCopy::may_serve_while_revalidating() const {
    return m_held && policy::may_serve_while_revalidating(m_timed, m_freshness, m_headers, http::now());
}

bool CachedCopy::may_serve_stale() const {
    return m_held && policy::may_outlive(m_timed, m_freshness);
}

bool CachedCopy::is_supplanted_by_page(const http::Response& response) const {
    const auto is_page = [](const http::Response& some) {
        return some.headers.get("Content-Type").starts_with("text/html");
    };
    return m_held && response.status == 200 && is_page(response) && !is_page(m_timed.response) &&
           !address::archive_extension(m_query.route.url).empty();
}

bool CachedCopy::can_revalidate() const {
    return m_held && m_held->entry.status == 200 &&
           (m_held->entry.headers.has("ETag") || m_held->entry.headers.has("Last-Modified"));
}

http::Headers CachedCopy::conditions() const {
    http::Headers conditions;
    for (const auto& [condition, validator] :
         {std::pair("If-None-Match", "ETag"), {"If-Modified-Since", "Last-Modified"}}) {
        const auto value = can_revalidate() ? m_held->entry.headers.get(validator) : m_headers.get(condition);
        if (!value.empty()) {
            conditions.add(condition, value);
        }
    }
    return conditions;
}

bool CachedCopy::is_contradicted_by(const http::Response& response) const {
    return response.status == 304 && can_revalidate() &&
           !policy::confirms(response.headers, m_held->entry.headers);
}

http::Task<std::string> CachedCopy::renew(const serve::Fetched& fetched) {
    auto& entry = m_held->entry;
    entry.headers = policy::updated(entry.headers, fetched.dated.response.headers);
    entry.requested = fetched.dated.requested;
    entry.received = fetched.dated.received;
    m_timed = entry.timed();
    const std::function<void()> save = [this] {
        auto& cache = m_context.shared.store.cache;
        policy::forbids_sharing(m_held->entry.headers) ? cache.entries.remove({m_held->entry.name})
                                                       : cache.entries.update(m_held->entry);
    };
    co_await try_offload(m_context, save);
    for (const auto& [name, value] : fetched.answer->head.headers) { // For this request alone.
        if (util::equal_ignoring_case(name, "Set-Cookie")) {
            entry.headers.add(name, value);
        }
    }
    co_return entry.variant;
}

http::Task<> CachedCopy::drop() {
    const std::function<void()> remove = [this] {
        m_context.shared.store.cache.entries.remove({m_held->entry.name});
    };
    if (m_held) {
        co_await try_offload(m_context, remove);
    }
}

serve::Reply CachedCopy::hit() {
    const bool is_lasting = policy::is_usable(m_timed, m_freshness, m_headers,
                                              http::now() + serve::RecentReplies::k_longest_life);
    auto made = reply(serve::Outcome::hit, "hit");
    made.made_from->is_lasting = is_lasting;
    return made;
}

serve::Reply CachedCopy::stale() {
    return reply(serve::Outcome::stale, "hit; detail=stale");
}

serve::Reply CachedCopy::revalidated() {
    return reply(serve::Outcome::revalidated, fmt::format("fwd={}; fwd-status=304", why_forwarded()));
}

serve::Reply CachedCopy::reply(serve::Outcome outcome, std::string cache_status) {
    auto made = serve::cached_reply(m_query.request, std::move(*m_held));
    made.outcome = outcome;
    made.cache_status = std::move(cache_status);
    return made;
}

} // namespace mirror::cache
