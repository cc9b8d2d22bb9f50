#include "context.hpp"
#include "mirror/address/file_key.hpp"
#include "mirror/address/secrets.hpp"
#include "mirror/ecosystems/table.hpp"
#include "mirror/net/policy/storage.hpp"
#include "mirror/serve/download.hpp"
#include "mirror/serve/recent_replies.hpp"
#include "mirror/serve/relay.hpp"

#include <boost/asio/this_coro.hpp>
#include <fmt/core.h>

namespace mirror::cache {
namespace {

using serve::Fetched;
using serve::Fill;
using serve::Fills;
using serve::Origin;
using serve::Reply;
using Stage = Fill::Stage;

/// With a stale copy to fall back on, give up before the client does. Pip waits 15 seconds.
constexpr std::chrono::seconds k_timeout_with_stale_copy{10};

http::Task<> revalidate_later(std::shared_ptr<Context> context, http::Request request, serve::Route route);

/// Stores a finished download as a cache entry.
class EntrySink : public serve::DownloadSink {
public:
    EntrySink(Context& context, util::Url url, std::string variant)
        : DownloadSink(context.engine.scratch, context.options.max_size),
          m_context(context.shared_from_this()), m_url(std::move(url)), m_variant(std::move(variant)) {}

    void keep(const model::Response& response, const policy::TimedResponse& timed,
              const util::Path& body) override {
        store::CacheEntry entry = {response,       policy::cache_key(m_url), m_variant, timed.requested,
                                   timed.received, timed.is_redirected,      {}};
        m_context->engine.store.cache.entries.put(entry, body);
        m_context->engine.maintenance.note_growth();
    }

    void note_disk_failure(const util::Error& error) override {
        m_context->engine.on_problem(
            fmt::format("{} is delivered but not kept: {}", address::redacted(m_url), util::describe(error)));
    }

private:
    std::shared_ptr<Context> m_context;
    util::Url m_url;
    std::string m_variant;
};

/// The cache entry for one request, if there is one. Without one, every predicate is false.
class CachedCopy {
public:
    CachedCopy(Context& context, const serve::Query& query)
        : m_context(context), m_query(query), m_headers(query.request.headers),
          m_freshness(policy::freshness_rule_for(query.route.url, ecosystems::classify(query.route.url),
                                                 context.options.rules)) {}

    /// Looks the entry up on a worker. After a failure, which is logged, the request goes without the cache.
    http::Task<> load() {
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

    /// These two block.
    void find() { take(m_context.handlers->files.find_cached(m_query.route.url, m_headers)); }
    void find_equivalent() { take(m_context.handlers->files.find_equivalent(m_query.route, m_headers)); }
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

    bool may_serve_stale() const { return m_held && policy::may_outlive(m_timed, m_freshness); }
    bool is_good() const { return m_held && m_held->entry.status < 400; }
    bool is_variant(const std::string& variant) const { return m_held && m_held->entry.variant == variant; }
    /// True if upstream sent a web page for a cached archive, as a captive portal does.
    bool is_supplanted_by_page(const http::Response& response) const {
        const auto is_page = [](const http::Response& some) {
            return some.headers.get("Content-Type").starts_with("text/html");
        };
        return m_held && response.status == 200 && is_page(response) && !is_page(m_timed.response) &&
               !address::archive_extension(m_query.route.url).empty();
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
    http::Task<std::string> renew(const Fetched& fetched) {
        auto& entry = m_held->entry;
        entry.headers = policy::updated(entry.headers, fetched.timed.response.headers);
        entry.requested = fetched.timed.requested;
        entry.received = fetched.timed.received;
        m_timed = entry.timed();
        const std::function<void()> save = [this] {
            auto& cache = m_context.engine.store.cache;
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

    http::Task<> drop() {
        const std::function<void()> remove = [this] {
            m_context.engine.store.cache.entries.remove({m_held->entry.name});
        };
        if (m_held) {
            co_await try_offload(m_context, remove);
        }
    }

    /// `hit`, `stale` and `revalidated` need an entry, and consume it.
    Reply hit() {
        const bool is_lasting = policy::is_usable(m_timed, m_freshness, m_headers,
                                                  http::now() + serve::RecentReplies::k_longest_life);
        auto made = reply(serve::Outcome::hit, "hit");
        made.made_from->is_lasting = is_lasting;
        return made;
    }

    Reply stale() { return reply(serve::Outcome::stale, "hit; detail=stale"); }
    Reply revalidated() {
        return reply(serve::Outcome::revalidated, fmt::format("fwd={}; fwd-status=304", why_forwarded()));
    }

private:
    void take(std::optional<serve::Cached> found) {
        m_held = std::move(found);
        m_timed = m_held ? m_held->entry.timed() : policy::TimedResponse();
    }

    Reply reply(serve::Outcome outcome, std::string cache_status) {
        auto made = serve::cached_reply(m_query.request, std::move(*m_held));
        made.outcome = outcome;
        made.cache_status = std::move(cache_status);
        return made;
    }

    Context& m_context;
    const serve::Query& m_query;
    const http::Headers& m_headers;
    policy::FreshnessRule m_freshness;
    std::optional<serve::Cached> m_held;
    policy::TimedResponse m_timed;
    bool m_has_failed = false;
};

/// One request on its way through the cache.
class Lookup {
public:
    Lookup(Context& context, const serve::Query& query)
        : m_context(context), m_query(query), m_headers(query.request.headers), m_copy(context, query) {}

    http::Task<Reply> answer() {
        if (bypasses()) {
            if (!is_private()) {
                co_await m_copy.load(); // As a fallback if upstream fails.
            }
            auto reply = co_await relay_request("bypass");
            co_return reply;
        }
        for (;;) {
            co_await m_copy.load();
            if (m_copy.is_usable()) {
                co_return m_copy.hit();
            }
            if (is_cache_only()) {
                co_return serve::failure_reply(
                    m_query, {504, "the request takes only a fresh cached copy, and there is none"});
            }
            if (m_copy.may_serve_while_revalidating()) {
                const auto executor = co_await http::asio::this_coro::executor;
                m_context.engine.server.spawn(
                    executor, revalidate_later(m_context.shared_from_this(), m_query.request, m_query.route));
                co_return m_copy.stale();
            }
            std::optional<Reply> reply;
            if (m_query.request.method == "HEAD") {
                reply = co_await relay_request(m_copy.why_forwarded());
            } else {
                reply = co_await share();
            }
            if (reply) {
                co_return std::move(*reply);
            }
        }
    }

    /// Blocks.
    std::optional<Reply> answer_if_fresh() {
        if (bypasses()) {
            return std::nullopt;
        }
        m_copy.find();
        return m_copy.is_usable() ? std::optional(m_copy.hit()) : std::nullopt;
    }

    /// Leads or follows the URL's fill. Returns nothing if the caller must look in the cache again.
    http::Task<std::optional<Reply>> share() {
        auto joined = m_context.engine.fills.join(policy::cache_key(m_query.route.url), m_headers);
        return joined.lead ? lead(std::move(joined)) : follow(std::move(joined.reader));
    }

    /// Blocks. Replaces a failure with a copy under another spelling or encoding, if there is one.
    void replace_with_equivalent(Reply& failure) {
        if (is_private() || is_cache_only()) {
            return;
        }
        m_copy.find_equivalent();
        if (m_copy.may_serve_stale() && m_copy.is_good()) {
            failure = m_copy.stale();
        }
    }

private:
    bool is_private() const {
        return policy::has_credentials(m_headers, m_query.route.url) ||
               policy::is_ambiguous(m_query.route.url);
    }

    bool is_cache_only() const { return policy::Directives(m_headers).has("only-if-cached"); }

    bool bypasses() const {
        return is_private() || policy::Directives(m_headers).has("no-store") || m_headers.has("If-Match") ||
               m_headers.has("If-Unmodified-Since");
    }

    Reply reply_to_failure(const upstream::Failure& failure) {
        return m_copy.may_serve_stale() && failure.status != 403 ? m_copy.stale()
                                                                 : serve::failure_reply(m_query, failure);
    }

    /// Sends the client's own request, and keeps nothing.
    http::Task<Reply> relay_request(const char* reason) {
        auto request = upstream_request();
        Reply reply;
        try {
            reply = co_await serve::relay(*m_context.upstream, std::move(request), reason);
        } catch (const upstream::Failure& failure) {
            co_return reply_to_failure(failure);
        }
        co_return policy::is_upstream_failure(reply.response.status) && m_copy.may_serve_stale()
            ? m_copy.stale()
            : std::move(reply);
    }

    upstream::Request upstream_request() const {
        auto request = serve::outgoing(m_query);
        if (m_copy.may_serve_stale()) {
            request.first_byte_timeout =
                std::min(k_timeout_with_stale_copy, m_context.options.upstream.first_byte_timeout);
        }
        return request;
    }

    http::Task<std::optional<Reply>> follow(std::unique_ptr<Fill::Reader> reader) {
        const auto stage = co_await reader->wait_for_answer();
        std::optional<Reply> reply;
        if (stage == Stage::revalidated) {
            co_await m_copy.load();
            reply = m_copy.is_variant(reader->head().variant) ? std::optional(m_copy.revalidated())
                                                              : std::nullopt;
        } else if (stage == Stage::failed) {
            reply = reply_to_failure(*reader->failure());
        } else if (stage == Stage::unshared) {
            reply = co_await relay_request(m_copy.why_forwarded());
        } else if (stage != Stage::abandoned && reader->head().suits(m_headers)) {
            auto response = reader->head().response;
            reply = co_await from_fill(std::move(reader), std::move(response));
            reply->is_collapsed = true;
        }
        co_return reply;
    }

    http::Task<std::optional<Reply>> lead(Fills::Joined joined) {
        co_await m_copy.load(); // The fill before this one may have ended since the last look.
        if (m_copy.is_usable()) {
            co_return std::nullopt;
        }
        Origin origin(m_context.upstream, upstream_request(), m_context.engine.links.find(m_query.route.url));
        Fetched fetched;
        try {
            const auto asked = m_copy.conditions();
            fetched = co_await origin.fetch(asked);
            if (m_copy.is_contradicted_by(fetched.timed.response)) {
                const http::Headers none;
                fetched = co_await origin.fetch(none);
            }
        } catch (const upstream::Failure& failure) {
            joined.lead->end(Stage::failed, failure);
            co_return reply_to_failure(failure);
        }
        auto reply = co_await take(std::move(joined), std::move(origin), std::move(fetched));
        co_return reply;
    }

    http::Task<Reply> take(Fills::Joined joined, Origin origin, Fetched fetched) {
        const int status = fetched.timed.response.status;
        if (status == 304 && m_copy.can_revalidate()) {
            const auto variant = co_await m_copy.renew(fetched);
            joined.lead->fill->note_variant(variant);
            joined.lead->end(Stage::revalidated);
            co_return m_copy.revalidated();
        }
        if (m_copy.is_good() && m_copy.may_serve_stale() &&
            (policy::is_upstream_failure(status) || m_copy.is_supplanted_by_page(fetched.timed.response))) {
            joined.lead->end(Stage::failed,
                             upstream::Failure(502, fmt::format("asking upstream: it answered {}", status)));
            co_return m_copy.stale();
        }
        const bool fits = fetched.timed.response.body_size.value_or(0) <= m_context.options.max_size;
        if (fetched.is_storable && fits && (status < 400 || !m_copy.is_good())) {
            auto response = fetched.answer->head;
            response.headers = policy::end_to_end(response.headers); // The leader gets its cookies.
            auto variant = policy::variant_of(m_headers, fetched.timed.response.headers);
            std::unique_ptr<serve::DownloadSink> sink =
                std::make_unique<EntrySink>(m_context, m_query.route.url, variant);
            co_await serve::start_download(m_context.engine.server, std::move(joined.lead), std::move(origin),
                                           std::move(fetched), std::move(variant), std::move(sink));
            auto reply = co_await from_fill(std::move(joined.reader), std::move(response));
            reply.cache_status += "; stored";
            co_return reply;
        }

        joined.lead->end(status == 304 ? Stage::abandoned : Stage::unshared);
        if (status / 100 == 2) { // The cached copy is out of date, and must not be served in an outage.
            co_await m_copy.drop();
        }
        if (status == 200 && m_headers.has("Range")) {
            fetched.answer.reset();
            m_copy.forget();
            auto reply = co_await relay_request(m_copy.why_forwarded());
            co_return reply;
        }
        co_return serve::relayed(std::move(fetched.answer), m_copy.why_forwarded());
    }

    http::Task<Reply> from_fill(std::unique_ptr<Fill::Reader> reader, http::Response response) {
        const int status = response.status;
        auto reply = co_await serve::reply_from_fill(m_query.request, std::move(reader), std::move(response));
        reply.cache_status = fmt::format("fwd={}; fwd-status={}", m_copy.why_forwarded(), status);
        co_return reply;
    }

    Context& m_context;
    const serve::Query& m_query;
    const http::Headers& m_headers;
    CachedCopy m_copy;
};

http::Task<> revalidate_later(std::shared_ptr<Context> context, http::Request request, serve::Route route) {
    request.method = "GET";
    const serve::Query query = {request, std::move(route), {}};
    Lookup lookup(*context, query);
    co_await lookup.share();
}

} // namespace

std::optional<Reply> answer_if_fresh(Context& context, const serve::Query& query) {
    try {
        return Lookup(context, query).answer_if_fresh();
    } catch (const util::Error&) {
        return std::nullopt; // `answer_http` reports a cache that fails, and does without it.
    }
}

http::Task<Reply> answer_http(Context& context, const serve::Query& query) {
    Lookup lookup(context, query);
    auto reply = co_await lookup.answer();
    if (policy::is_upstream_failure(reply.response.status)) {
        const std::function<void()> replace = [&] { lookup.replace_with_equivalent(reply); };
        co_await try_offload(context, replace);
    }
    co_return reply;
}

} // namespace mirror::cache
