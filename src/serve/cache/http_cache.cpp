#include "http_cache.hpp"

#include "cached_copy.hpp"
#include "entry_sink.hpp"
#include "mirror/net/policy/storage.hpp"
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

/// With an old copy at hand, a client should not wait until its own timeout. Pip's is 15 seconds.
constexpr std::chrono::seconds k_timeout_with_stale_copy{10};

http::Task<> revalidate_later(std::shared_ptr<Context> context, http::Request request, serve::Route route);

/// One request on its way through the cache.
class Lookup {
public:
    Lookup(Context& context, const serve::Query& query)
        : m_context(context), m_query(query), m_headers(query.request.headers), m_copy(context, query) {}

    http::Task<Reply> answer() {
        const policy::Directives wishes(m_headers);
        if (bypasses()) {
            if (!is_private()) {
                co_await m_copy.look(); // For if upstream fails.
            }
            auto reply = co_await pass_on("bypass");
            co_return reply;
        }
        for (;;) {
            co_await m_copy.look();
            if (m_copy.is_usable()) {
                co_return m_copy.hit();
            }
            if (wishes.has("only-if-cached")) {
                co_return serve::failure_reply(
                    m_query, {504, "the request takes only a fresh cached copy, and there is none"});
            }
            if (m_copy.may_serve_while_revalidating()) {
                const auto executor = co_await http::asio::this_coro::executor;
                m_context.shared.server.spawn(
                    executor, revalidate_later(m_context.shared_from_this(), m_query.request, m_query.route));
                co_return m_copy.stale();
            }
            std::optional<Reply> reply;
            if (m_query.request.method == "HEAD") {
                reply = co_await pass_on(m_copy.why_forwarded());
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

    /// Leads or follows the one fill of this URL. Nothing if the cache has to be looked at again.
    http::Task<std::optional<Reply>> share() {
        auto joined = m_context.shared.fills.join(policy::cache_key(m_query.route.url), m_headers);
        return joined.lead ? lead(std::move(joined)) : follow(std::move(joined.reader));
    }

    /// Blocks. What is held under another spelling or in another encoding is better than a failure.
    void replace_with_equivalent(Reply& failure) {
        if (is_private() || policy::Directives(m_headers).has("only-if-cached")) {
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

    bool bypasses() const {
        return is_private() || policy::Directives(m_headers).has("no-store") || m_headers.has("If-Match") ||
               m_headers.has("If-Unmodified-Since");
    }

    Reply after(const upstream::Failure& failure) {
        return m_copy.may_serve_stale() && failure.status != 403 ? m_copy.stale()
                                                                 : serve::failure_reply(m_query, failure);
    }

    /// Sends the client's own request, and keeps nothing.
    http::Task<Reply> pass_on(const char* reason) {
        auto request = serve::outgoing(m_query);
        request.first_byte_timeout = first_byte_timeout();
        Reply reply;
        try {
            reply = co_await serve::relay(*m_context.upstream, request, reason);
        } catch (const upstream::Failure& failure) {
            co_return after(failure);
        }
        co_return policy::is_upstream_failure(reply.response.status) && m_copy.may_serve_stale()
            ? m_copy.stale()
            : std::move(reply);
    }

    std::optional<std::chrono::seconds> first_byte_timeout() const {
        return m_copy.may_serve_stale()
                   ? std::optional(
                         std::min(k_timeout_with_stale_copy, m_context.options.upstream.first_byte_timeout))
                   : std::nullopt;
    }

    http::Task<std::optional<Reply>> follow(std::unique_ptr<Fill::Reader> reader) {
        const auto stage = co_await reader->wait_for_answer();
        std::optional<Reply> reply;
        if (stage == Stage::revalidated) {
            co_await m_copy.look();
            reply = m_copy.is_variant(reader->head().variant) ? std::optional(m_copy.revalidated())
                                                              : std::nullopt;
        } else if (stage == Stage::failed) {
            reply = after(*reader->failure());
        } else if (stage == Stage::unshared) {
            reply = co_await pass_on(m_copy.why_forwarded());
        } else if (stage != Stage::abandoned &&
                   policy::selects(m_headers, reader->head().dated.response.headers,
                                   reader->head().variant)) {
            auto response = reader->head().dated.response;
            reply = co_await from_fill(std::move(reader), std::move(response));
            reply->is_collapsed = true;
        }
        co_return reply;
    }

    http::Task<std::optional<Reply>> lead(Fills::Joined joined) {
        co_await m_copy.look(); // The fill before this one may have ended since the last look.
        if (m_copy.is_usable()) {
            co_return std::nullopt;
        }
        auto request = serve::outgoing(m_query);
        request.first_byte_timeout = first_byte_timeout();
        Origin origin(m_context.upstream, std::move(request), m_context.shared.links.find(m_query.route.url));
        Fetched fetched;
        try {
            const auto asked = m_copy.conditions();
            fetched = co_await origin.fetch(asked);
            if (m_copy.is_contradicted_by(fetched.dated.response)) {
                const http::Headers none;
                fetched = co_await origin.fetch(none);
            }
        } catch (const upstream::Failure& failure) {
            joined.lead->end(Stage::failed, failure);
            co_return after(failure);
        }
        auto reply = co_await take(std::move(joined), std::move(origin), std::move(fetched));
        co_return reply;
    }

    http::Task<Reply> take(Fills::Joined joined, Origin origin, Fetched fetched) {
        const int status = fetched.dated.response.status;
        if (status == 304 && m_copy.can_revalidate()) {
            const auto variant = co_await m_copy.renew(fetched);
            joined.lead->fill->note_variant(variant);
            joined.lead->end(Stage::revalidated);
            co_return m_copy.revalidated();
        }
        if (m_copy.is_good() && m_copy.may_serve_stale() &&
            (policy::is_upstream_failure(status) || m_copy.is_supplanted_by_page(fetched.dated.response))) {
            joined.lead->end(Stage::failed,
                             upstream::Failure(502, fmt::format("asking upstream: it answered {}", status)));
            co_return m_copy.stale();
        }
        const bool fits = fetched.dated.response.body_size.value_or(0) <= m_context.options.max_size;
        if (fetched.is_storable && fits && (status < 400 || !m_copy.is_good())) {
            auto response = fetched.answer->head;
            response.headers = policy::end_to_end(response.headers); // The leader gets its cookies.
            auto variant = policy::variant_of(m_headers, fetched.dated.response.headers);
            auto sink = make_entry_sink(m_context, m_query.route.url, variant);
            co_await serve::start_download(m_context.shared.server, std::move(joined.lead), std::move(origin),
                                           std::move(fetched), std::move(variant), std::move(sink));
            auto reply = co_await from_fill(std::move(joined.reader), std::move(response));
            reply.cache_status += "; stored";
            co_return reply;
        }

        joined.lead->end(status == 304 ? Stage::abandoned : Stage::unshared);
        if (status / 100 == 2) { // What is held is out of date, and must not come back in an outage.
            co_await m_copy.drop();
        }
        if (status == 200 && m_headers.has("Range")) {
            fetched.answer.reset();
            m_copy.forget();
            auto reply = co_await pass_on(m_copy.why_forwarded());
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
