#include "cached_copy.hpp"
#include "keeping.hpp"
#include "mirror/address/file_key.hpp"
#include "mirror/ecosystems/table.hpp"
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

http::Task<> revalidate_later(std::shared_ptr<Context> context, http::Request request, serve::Route route);

std::string problem_of(const http::Response& response) {
    return response.status == 200 ? "asking upstream: it sent a web page or a message instead of the file"
                                  : serve::answered_with(response.status);
}

/// A client that asks a hub for ranges may follow no redirect.
bool is_range_from_hub(const serve::Query& query) {
    return query.request.headers.has("Range") && ecosystems::find_on_hub(query.route.url);
}

/// One request on its way through the cache.
class Lookup {
public:
    Lookup(Context& context, const serve::Query& asked, bool has_fallback = false)
        : m_context(context), m_asked(asked), m_shared(asked, context.options.rules),
          m_has_fallback(has_fallback) {}

    http::Task<Reply> answer() {
        if (m_shared.is_cacheable()) {
            auto reply = co_await answer_for_anyone();
            if (m_shared.is_answered_by(reply)) {
                co_return reply;
            }
            m_copy.forget();
        } else if (m_shared.allows_stale_copy()) {
            co_await m_copy.load(); // As a fallback if upstream fails.
            if (m_shared.has_login && !m_copy.has_status(200)) {
                m_copy.forget();
            }
        }
        auto reply = co_await relay_request(m_asked, "bypass");
        if (is_private_download(reply)) {
            const std::function<void()> note = [this] {
                m_context.engine.store.cache.note_private_host(m_query.route.url.host);
            };
            co_await try_offload(m_context, note);
        }
        co_return reply;
    }

    /// Blocks.
    std::optional<Reply> answer_if_fresh() {
        if (m_shared.is_cacheable()) {
            m_copy.find();
        }
        auto reply = m_copy.is_usable() ? std::optional(m_copy.hit()) : std::nullopt;
        return reply && m_shared.is_answered_by(*reply) ? std::move(reply) : std::nullopt;
    }

    /// Leads or follows the URL's fill. Returns nothing if the caller must look in the cache again.
    http::Task<std::optional<Reply>> share() {
        auto joined = m_context.engine.fills.join(m_shared.key, m_headers);
        return joined.lead ? lead(std::move(joined)) : follow(std::move(joined.reader));
    }

    /// Blocks. Replaces a failure with a copy under another spelling or encoding, if there is one.
    void replace_with_equivalent(Reply& failure) {
        if (!m_shared.allows_stale_copy() || is_cache_only()) {
            return;
        }
        m_copy.find_equivalent();
        if (m_copy.may_serve_stale() && m_copy.is_good()) {
            auto copy =
                m_copy.stale(failure.problem.empty() ? problem_of(failure.response) : failure.problem);
            if (m_shared.is_answered_by(copy)) {
                failure = std::move(copy);
            }
        }
    }

private:
    http::Task<Reply> answer_for_anyone() {
        for (;;) {
            co_await m_copy.load();
            if (m_copy.is_usable()) {
                co_return m_copy.hit();
            }
            if (is_cache_only()) {
                co_return no_fresh_copy();
            }
            if (m_copy.may_serve_while_revalidating()) {
                const auto executor = co_await http::asio::this_coro::executor;
                m_context.engine.server.spawn(
                    executor, revalidate_later(m_context.shared_from_this(), m_query.request, m_query.route));
                co_return m_copy.stale({});
            }
            std::optional<Reply> reply;
            if (m_query.request.method == "HEAD") {
                reply = co_await relay_request(m_query, m_copy.why_forwarded());
            } else {
                reply = co_await share();
            }
            if (reply) {
                co_return std::move(*reply);
            }
        }
    }

    /// Leaves out pages and APIs, which a browser's cookies would add without end.
    bool is_private_download(const Reply& reply) const {
        const auto& kind = m_shared.rule.kind;
        return m_shared.has_login && reply.outcome == serve::Outcome::relayed &&
               reply.response.status < 400 &&
               (kind.is_immutable || kind.is_index || !address::binary_extension(m_query.route.url).empty());
    }

    bool is_cache_only() const { return policy::Directives(m_headers).has("only-if-cached"); }

    Reply no_fresh_copy() const {
        auto reply = serve::failure_reply(
            m_query, {504, "the request takes only a fresh cached copy, and there is none"});
        reply.upstream_failure.clear(); // It was not asked.
        return reply;
    }

    Reply reply_to_failure(const upstream::Failure& failure) {
        return m_copy.may_serve_stale() && failure.status != 403 ? m_copy.stale(failure.what())
                                                                 : serve::failure_reply(m_asked, failure);
    }

    /// Sends the request as it is, and keeps nothing.
    http::Task<Reply> relay_request(const serve::Query& query, const char* reason) {
        const auto request = upstream_request(query);
        std::unique_ptr<upstream::Response> answer;
        try {
            if (request.method == "HEAD" && &query == &m_query) {
                answer = co_await serve::fetch_head(*m_context.upstream, request);
            } else if (is_range_from_hub(query)) {
                answer = co_await serve::fetch_through_links(*m_context.upstream, request);
            } else {
                answer = co_await m_context.upstream->send(request);
            }
        } catch (const upstream::Failure& failure) {
            co_return reply_to_failure(failure);
        }
        co_return policy::is_upstream_failure(answer->head) && m_copy.may_serve_stale()
            ? m_copy.stale(problem_of(answer->head))
            : serve::relayed(std::move(answer), reason);
    }

    upstream::Request upstream_request(const serve::Query& query) const {
        auto request = serve::outgoing(query);
        if (m_has_fallback || (m_copy.is_good() && m_copy.may_serve_stale())) {
            request.first_byte_timeout = timeout_with_fallback(m_context, request.url);
        }
        return request;
    }

    Origin make_origin() const {
        return {m_context.upstream, upstream_request(m_query),
                m_context.engine.links.find(m_query.route.url)};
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
            reply = co_await relay_request(m_query, m_copy.why_forwarded());
        } else if (stage != Stage::abandoned && reader->head().suits(m_headers)) {
            auto response = reader->head().response;
            reply = co_await from_fill(std::move(reader), std::move(response));
            reply->is_collapsed = true;
        }
        co_return reply;
    }

    http::Task<std::optional<Reply>> lead(Fills::Joined joined) {
        co_await m_copy.load_shared(); // The fill before this one may have ended since the last look.
        if (m_copy.is_usable()) {
            co_return std::nullopt;
        }
        auto origin = make_origin();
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

    /// False if the response is too large, or is worth less than the copy that it would replace.
    bool is_worth_keeping(const Fetched& fetched, Keeping keeping) const {
        const auto& response = fetched.timed.response;
        if (response.status >= 400) {
            return !m_copy.is_good() && (keeping == Keeping::shared || !m_copy.has_status(response.status));
        }
        const auto& url = m_query.route.url;
        if (const auto target = policy::redirect_target(response, url);
            target && target->filename() != url.filename() && m_shared.rule.is_essential() &&
            m_copy.has_status(200)) { // As a captive portal's does.
            return false;
        }
        return response.body_size.value_or(0) <= m_context.options.max_size &&
               (fetched.verdict == policy::Verdict::plausible || !m_copy.is_good() || m_copy.is_web_page());
    }

    http::Task<Reply> take(Fills::Joined joined, Origin origin, Fetched fetched) {
        const auto& head = fetched.timed.response;
        const int status = head.status;
        if (status == 304 && m_copy.can_revalidate()) {
            const auto variant = co_await m_copy.renew(fetched);
            joined.lead->fill->note_variant(variant);
            joined.lead->end(Stage::revalidated);
            co_return m_copy.revalidated();
        }
        if (m_copy.may_serve_stale() && (m_copy.is_good() || m_copy.has_status(404)) &&
            (policy::is_upstream_failure(head) ||
             (fetched.verdict == policy::Verdict::wrong && m_copy.is_good()))) {
            joined.lead->end(Stage::failed, upstream::Failure(502, problem_of(head)));
            co_return m_copy.stale(problem_of(head));
        }
        if (const auto keeping = keeping_for(fetched, m_query.route.url, m_shared.rule);
            keeping != Keeping::never && is_worth_keeping(fetched, keeping)) {
            if (keeping == Keeping::for_outage) { // A fill that nobody else can join.
                mark_for_outage(fetched);
                joined.lead->end(Stage::unshared);
                joined = m_context.engine.fills.join(util::random_hex(16), m_headers);
            }
            auto reply = co_await keep(std::move(joined), std::move(origin), std::move(fetched));
            co_return reply;
        }

        joined.lead->end(status == 304 ? Stage::abandoned : Stage::unshared);
        // The cached copy is out of date, and must not be served in an outage.
        if (status / 100 == 2 && fetched.verdict == policy::Verdict::plausible) {
            co_await m_copy.drop();
        }
        if (status == 200 && m_headers.has("Range")) {
            fetched.answer.reset();
            m_copy.forget();
            auto reply = co_await relay_request(m_query, m_copy.why_forwarded());
            co_return reply;
        }
        co_return serve::relayed(std::move(fetched.answer), m_copy.why_forwarded());
    }

    http::Task<Reply> keep(Fills::Joined joined, Origin origin, Fetched fetched) {
        auto response = fetched.answer->head;
        response.headers = policy::end_to_end(response.headers); // The leader gets its cookies.
        auto variant = policy::variant_of(m_headers, fetched.timed.response.headers);
        auto sink = make_entry_sink(m_context, m_query, variant);
        co_await serve::start_download(m_context.engine.server, std::move(joined.lead), std::move(origin),
                                       std::move(fetched), std::move(variant), std::move(sink));
        auto reply = co_await from_fill(std::move(joined.reader), std::move(response));
        reply.cache_status += "; stored";
        co_return reply;
    }

    http::Task<Reply> from_fill(std::unique_ptr<Fill::Reader> reader, http::Response response) {
        const int status = response.status;
        auto origin = make_origin();
        auto reply = co_await serve::reply_from_fill(m_query.request, std::move(reader), std::move(response),
                                                     std::move(origin));
        reply.cache_status = fmt::format("fwd={}; fwd-status={}", m_copy.why_forwarded(), status);
        co_return reply;
    }

    Context& m_context;
    const serve::Query& m_asked;
    const SharedRequest m_shared;
    const serve::Query& m_query = m_shared.query;
    const http::Headers& m_headers = m_query.request.headers;
    CachedCopy m_copy{m_context, m_shared};
    bool m_has_fallback;
};

http::Task<> revalidate_later(std::shared_ptr<Context> context, http::Request request, serve::Route route) {
    request.method = "GET";
    const serve::Query query = {request, std::move(route), {}};
    Lookup lookup(*context, query);
    co_await lookup.share();
}

} // namespace

std::chrono::seconds timeout_with_fallback(const Context& context, const util::Url& url) {
    // Hugging Face's client waits 10 seconds, and pip 15.
    const std::chrono::seconds longest(ecosystems::find_on_hub(url) ? 6 : 10);
    return std::min(longest, context.options.upstream.first_byte_timeout);
}

std::optional<Reply> answer_if_fresh(Context& context, const serve::Query& query) {
    try {
        return Lookup(context, query).answer_if_fresh();
    } catch (const util::Error&) {
        return std::nullopt; // `answer_http` reports a cache that fails, and does without it.
    }
}

http::Task<Reply> answer_http(Context& context, const serve::Query& query, bool has_fallback) {
    Lookup lookup(context, query, has_fallback);
    auto reply = co_await lookup.answer();
    if (policy::is_upstream_failure(reply.response)) {
        const std::function<void()> replace = [&] { lookup.replace_with_equivalent(reply); };
        co_await try_offload(context, replace);
    }
    co_return reply;
}

} // namespace mirror::cache
