#pragma once

#include "context.hpp"
#include "mirror/net/policy/storage.hpp"
#include "mirror/serve/origin.hpp"
#include "shared_request.hpp"

#include <fmt/core.h>

namespace mirror::cache {

/// The cache entry for one request, if there is one. Without one, every predicate is false.
class CachedCopy {
public:
    CachedCopy(Context& context, const SharedRequest& request)
        : m_context(context), m_query(request.query), m_headers(m_query.request.headers),
          m_freshness(request.rule), m_key(request.key) {}

    /// Looks the entry up on a worker. After a failure, which is logged, the request goes without the cache.
    http::Task<> load() {
        forget();
        const std::function<void()> job = [this] {
            m_has_failed = true;
            find();
            m_has_failed = false;
        };
        if (!m_has_failed && !m_context.engine.store.cache.entries.surely_lacks(m_key)) {
            co_await try_offload(m_context, job);
        }
    }

    /// As `load`, but first asks any bucket whether another daemon has fetched the URL.
    http::Task<> load_shared() {
        auto* bucket = m_context.engine.store.remote;
        const std::function<void()> job = [&] { bucket->look_up_url(m_key); };
        if (bucket != nullptr && bucket->is_up()) {
            co_await try_offload(m_context, job);
        }
        co_await load();
    }

    /// These two block.
    void find() {
        take(m_context.handlers->files.find_cached(m_query.route.url, m_headers, &m_query.request));
    }
    void find_equivalent() {
        take(m_context.handlers->files.find_equivalent(m_query.route, m_headers, &m_query.request));
    }
    void forget() { m_held.reset(); }

    /// Cache-Status's reason for going upstream.
    const char* why_forwarded() const {
        if (!m_held) {
            return "uri-miss";
        }
        return policy::demands_validation(m_headers) ? "request" : "stale";
    }

    bool is_usable() const {
        return m_held && policy::is_usable(m_timed, m_freshness, m_headers, http::now());
    }

    bool may_serve_while_revalidating() const {
        return m_held && policy::may_serve_while_revalidating(m_timed, m_freshness, m_headers, http::now());
    }

    bool may_serve_stale() const { return m_held && policy::may_serve_in_outage(m_timed, m_freshness); }
    bool is_good() const { return m_held && m_held->entry.status < 400; }
    bool is_variant(const std::string& variant) const { return m_held && m_held->entry.variant == variant; }
    bool has_status(int status) const { return m_held && m_held->entry.status == status; }
    bool is_web_page() const {
        return m_held && util::contains(m_held->entry.headers.get("Content-Type"), "html");
    }

    bool can_revalidate() const {
        return m_held && m_held->entry.status == 200 &&
               (m_held->entry.headers.has("ETag") || m_held->entry.headers.has("Last-Modified"));
    }

    /// The entry's validators. Without any, the client's are used, and a 304 is passed on to it.
    http::Headers conditions() const {
        http::Headers conditions;
        for (const auto& [condition, validator] :
             {std::pair("If-None-Match", "ETag"), {"If-Modified-Since", "Last-Modified"}}) {
            const auto value =
                can_revalidate() ? m_held->entry.headers.get(validator) : m_headers.get(condition);
            if (!value.empty()) {
                conditions.add(condition, value);
            }
        }
        return conditions;
    }

    /// True for a 304 that is about other content.
    bool is_contradicted_by(const http::Response& response) const {
        return response.status == 304 && can_revalidate() &&
               !policy::confirms(response.headers, m_held->entry.headers);
    }

    /// Stores what a 304 says, and returns the entry's variant.
    http::Task<std::string> renew(const serve::Fetched& fetched) {
        auto& entry = m_held->entry;
        entry.headers = policy::updated(entry.headers, fetched.timed.response.headers);
        entry.requested = fetched.timed.requested;
        entry.received = fetched.timed.received;
        m_timed = entry.timed();
        const std::function<void()> save = [this] {
            auto& cache = m_context.engine.store.cache;
            const bool may_keep = !policy::forbids_sharing(m_held->entry.headers, m_freshness) ||
                                  policy::is_needed_in_outage(m_timed.response, m_freshness);
            may_keep ? cache.entries.update(m_held->entry) : cache.entries.remove({m_held->entry.name});
        };
        co_await try_offload(m_context, save);
        for (const auto& [name, value] : fetched.answer->head.headers) { // For this request alone.
            if (util::equal_ignoring_case(name, "Set-Cookie")) {
                entry.headers.add(name, value);
            }
        }
        co_return entry.variant;
    }

    http::Task<> drop() {
        const std::function<void()> remove = [this] {
            m_context.engine.store.cache.entries.remove({m_held->entry.name});
        };
        if (m_held) {
            co_await try_offload(m_context, remove);
        }
    }

    /// `hit`, `stale` and `revalidated` need an entry, and consume it.
    serve::Reply hit() {
        auto made = reply(serve::Outcome::hit, "hit");
        made.made_from->expiry = policy::usable_until(m_timed, m_freshness, m_headers);
        return made;
    }

    /// `problem` says how upstream failed, if it did.
    serve::Reply stale(std::string problem) {
        auto made = reply(serve::Outcome::stale, serve::k_stale_status);
        made.upstream_failure = problem;
        made.problem = std::move(problem);
        return made;
    }

    serve::Reply revalidated() {
        return reply(serve::Outcome::revalidated, fmt::format("fwd={}; fwd-status=304", why_forwarded()));
    }

private:
    void take(std::optional<serve::Cached> found) {
        m_held = std::move(found);
        m_timed = m_held ? m_held->entry.timed() : policy::TimedResponse();
    }

    serve::Reply reply(serve::Outcome outcome, std::string cache_status) {
        auto made = serve::cached_reply(m_query.request, std::move(*m_held));
        made.outcome = outcome;
        made.cache_status = std::move(cache_status);
        return made;
    }

    Context& m_context;
    const serve::Query& m_query;
    const http::Headers& m_headers;
    const policy::FreshnessRule& m_freshness;
    const std::string& m_key;
    std::optional<serve::Cached> m_held;
    policy::TimedResponse m_timed;
    bool m_has_failed = false;
};

} // namespace mirror::cache
