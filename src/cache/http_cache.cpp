#include "http_cache.hpp"

#include "entry_keeper.hpp"
#include "mirror/address/file_key.hpp"
#include "mirror/policy/storage.hpp"
#include "mirror/proxy/recent_replies.hpp"
#include "mirror/transfer/relay.hpp"

#include <boost/asio/this_coro.hpp>
#include <fmt/core.h>

namespace mirror::cache {
namespace {

using proxy::Fill;
using proxy::Fills;
using proxy::Outcome;
using proxy::Reply;
using transfer::Fetched;
using transfer::Origin;
using Stage = Fill::Stage;

/// With an old copy at hand, a client should not wait until its own timeout. Pip's is 15 seconds.
constexpr std::chrono::seconds k_patience_with_stale_copy{10};

http::Task<> revalidate_later(std::shared_ptr<Context> context, http::Request request, proxy::Route route);

/// One request on its way through the cache.
class Lookup {
public:
    Lookup(Context& context, const proxy::Query& query)
        : m_context(context), m_query(query), m_headers(query.request.headers),
          m_expectation(policy::expect_of(query.route.url, context.options.rules)) {}

    http::Task<Reply> answer() {
        const policy::Directives wishes(m_headers);
        if (bypasses()) {
            if (!is_private()) {
                co_await look(); // For if upstream fails.
            }
            auto reply = co_await pass_on("bypass");
            co_return reply;
        }
        for (;;) {
            co_await look();
            if (is_usable()) {
                co_return hit();
            }
            if (wishes.has("only-if-cached")) {
                co_return transfer::failure_reply(
                    m_query, {504, "the request takes only a fresh cached copy, and there is none"});
            }
            if (m_held &&
                policy::may_serve_while_revalidating(m_held->dated, m_expectation, m_headers, http::now())) {
                const auto executor = co_await http::asio::this_coro::executor;
                m_context.shared.server.spawn(
                    executor, revalidate_later(m_context.shared_from_this(), m_query.request, m_query.route));
                co_return stale();
            }
            std::optional<Reply> reply;
            if (m_query.request.method == "HEAD") {
                reply = co_await pass_on(why());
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
        m_held = m_context.responder->files.find_cached(m_query.route.url, m_headers);
        return is_usable() ? std::optional(hit()) : std::nullopt;
    }

    /// Leads or follows the one fill of this URL. Nothing if the cache has to be looked at again.
    http::Task<std::optional<Reply>> share() {
        auto joined = m_context.shared.fills.join(policy::cache_key(m_query.route.url), m_headers);
        return joined.lead ? lead(std::move(joined)) : follow(std::move(joined.reader));
    }

    /// Blocks. What is held under another spelling or in another encoding is better than a failure.
    void put_stand_in_for(Reply& failure) {
        if (is_private() || policy::Directives(m_headers).has("only-if-cached")) {
            return;
        }
        m_held = m_context.responder->files.find_stand_in(m_query.route, m_headers);
        if (has_stale_copy() && m_held->entry.status < 400) {
            failure = stale();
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
    const char* why() const {
        return !m_held ? "uri-miss" : policy::demands_validation(m_headers) ? "request" : "stale";
    }
    bool is_usable() const {
        return m_held && policy::is_usable(m_held->dated, m_expectation, m_headers, http::now());
    }
    bool has_stale_copy() const { return m_held && policy::may_outlive(m_held->dated, m_expectation); }

    http::Task<> look() {
        m_held.reset();
        const std::function<void()> find = [this] {
            m_held = m_context.responder->files.find_cached(m_query.route.url, m_headers);
        };
        co_await try_offload(m_context, find);
    }

    Reply from_entry(Outcome outcome, std::string status) {
        auto reply = proxy::cached_reply(m_query.request, std::move(*m_held));
        reply.outcome = outcome;
        reply.cache_status = std::move(status);
        return reply;
    }

    Reply hit() {
        const bool is_lasting = policy::is_usable(m_held->dated, m_expectation, m_headers,
                                                  http::now() + proxy::RecentReplies::k_longest_life);
        auto reply = from_entry(Outcome::hit, "hit");
        reply.made_from->is_lasting = is_lasting;
        return reply;
    }

    Reply stale() { return from_entry(Outcome::stale, "hit; detail=stale"); }
    Reply revalidated() {
        return from_entry(Outcome::revalidated, fmt::format("fwd={}; fwd-status=304", why()));
    }
    Reply after(const upstream::Failure& failure) {
        return has_stale_copy() && failure.status != 403 ? stale()
                                                         : transfer::failure_reply(m_query, failure);
    }

    /// Sends the client's own request, and keeps nothing.
    http::Task<Reply> pass_on(const char* reason) {
        auto request = transfer::outgoing(m_query);
        request.patience = patience();
        Reply reply;
        try {
            reply = co_await transfer::relay(*m_context.upstream, request, reason);
        } catch (const upstream::Failure& failure) {
            co_return after(failure);
        }
        co_return policy::is_upstream_failure(reply.response.status) && has_stale_copy() ? stale()
                                                                                         : std::move(reply);
    }

    std::optional<std::chrono::seconds> patience() const {
        return has_stale_copy() ? std::optional(std::min(k_patience_with_stale_copy,
                                                         m_context.options.upstream.first_byte_timeout))
                                : std::nullopt;
    }

    http::Task<std::optional<Reply>> follow(std::unique_ptr<Fill::Reader> reader) {
        const auto stage = co_await reader->wait_for_answer();
        std::optional<Reply> reply;
        if (stage == Stage::revalidated) {
            co_await look();
            const bool is_the_one = m_held && reader->head().variant == m_held->entry.variant;
            reply = is_the_one ? std::optional(revalidated()) : std::nullopt;
        } else if (stage == Stage::failed) {
            reply = after(*reader->failure());
        } else if (stage == Stage::unshared) {
            reply = co_await pass_on(why());
        } else if (stage != Stage::abandoned &&
                   policy::selects(m_headers, reader->head().dated.response.headers,
                                   reader->head().variant)) {
            auto response = reader->head().dated.response;
            reply = co_await from_fill(std::move(reader), std::move(response));
            reply->is_collapsed = true;
        }
        co_return reply;
    }

    /// The entry's own validators, or else the client's, to which a 304 is then passed on.
    http::Headers conditions() const {
        http::Headers conditions;
        for (const auto& [condition, validator] :
             {std::pair("If-None-Match", "ETag"), {"If-Modified-Since", "Last-Modified"}}) {
            const auto value =
                can_revalidate() ? m_held->dated.response.headers.get(validator) : m_headers.get(condition);
            if (!value.empty()) {
                conditions.add(condition, value);
            }
        }
        return conditions;
    }

    bool can_revalidate() const {
        return m_held && m_held->entry.status == 200 &&
               (m_held->dated.response.headers.has("ETag") ||
                m_held->dated.response.headers.has("Last-Modified"));
    }

    http::Task<std::optional<Reply>> lead(Fills::Joined joined) {
        co_await look(); // The fill before this one may have ended since the last look.
        if (is_usable()) {
            co_return std::nullopt;
        }
        auto request = transfer::outgoing(m_query);
        request.patience = patience();
        Origin origin(m_context.upstream, std::move(request), m_context.shared.links.find(m_query.route.url));
        Fetched fetched;
        try {
            const auto asked = conditions();
            fetched = co_await origin.fetch(asked);
            if (fetched.dated.response.status == 304 && can_revalidate() &&
                !policy::confirms(fetched.dated.response.headers, m_held->dated.response.headers)) {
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

    /// Such as a captive portal's, which must not take the archive's place.
    bool is_page_for_archive(const http::Response& response) const {
        const auto is_page = [](const http::Response& some) {
            return some.headers.get("Content-Type").starts_with("text/html");
        };
        return response.status == 200 && is_page(response) && !is_page(m_held->dated.response) &&
               !address::archive_extension(m_query.route.url).empty();
    }

    http::Task<Reply> take(Fills::Joined joined, Origin origin, Fetched fetched) {
        const int status = fetched.dated.response.status;
        const bool holds_good_entry = m_held && m_held->entry.status < 400;
        if (status == 304 && can_revalidate()) {
            co_await renew(*joined.lead, fetched);
            co_return revalidated();
        }
        if (holds_good_entry && has_stale_copy() &&
            (policy::is_upstream_failure(status) || is_page_for_archive(fetched.dated.response))) {
            joined.lead->end(Stage::failed,
                             upstream::Failure(502, fmt::format("asking upstream: it answered {}", status)));
            co_return stale();
        }
        const bool fits = fetched.dated.response.body_size.value_or(0) <= m_context.options.max_size;
        if (fetched.is_storable && fits && (status < 400 || !holds_good_entry)) {
            auto response = fetched.answer->response;
            response.headers = policy::end_to_end(response.headers); // The leader gets its cookies.
            auto variant = policy::variant_of(m_headers, fetched.dated.response.headers);
            auto keeper = make_entry_keeper(m_context, m_query.route.url, variant);
            co_await transfer::start_download(m_context.shared.server, std::move(joined.lead),
                                              std::move(origin), std::move(fetched), std::move(variant),
                                              std::move(keeper));
            auto reply = co_await from_fill(std::move(joined.reader), std::move(response));
            reply.cache_status += "; stored";
            co_return reply;
        }

        joined.lead->end(status == 304 ? Stage::abandoned : Stage::unshared);
        if (m_held &&
            status / 100 == 2) { // It is known to be out of date, and must not come back in an outage.
            const std::function<void()> drop = [this] { m_context.shared.store.cache.remove(m_held->entry); };
            co_await try_offload(m_context, drop);
        }
        if (status == 200 && m_headers.has("Range")) {
            fetched.answer.reset();
            m_held.reset();
            auto reply = co_await pass_on(why());
            co_return reply;
        }
        co_return transfer::relayed(std::move(fetched.answer), why());
    }

    http::Task<> renew(Fills::Lead& lead, const Fetched& fetched) {
        auto& entry = m_held->entry;
        auto& dated = m_held->dated;
        dated.response.headers = policy::updated(dated.response.headers, fetched.dated.response.headers);
        entry.headers = dated.response.headers.serialize();
        entry.requested = dated.requested = fetched.dated.requested;
        entry.received = dated.received = fetched.dated.received;
        const std::function<void()> save = [this] {
            auto& cache = m_context.shared.store.cache;
            policy::forbids_sharing(m_held->dated.response.headers) ? cache.remove(m_held->entry)
                                                                    : cache.update(m_held->entry);
        };
        co_await try_offload(m_context, save);
        lead.fill->note_variant(entry.variant);
        lead.end(Stage::revalidated);
        for (const auto& [name, value] : fetched.answer->response.headers) { // For the leader alone.
            if (util::equal_ignoring_case(name, "Set-Cookie")) {
                dated.response.headers.add(name, value);
            }
        }
    }

    http::Task<Reply> from_fill(std::unique_ptr<Fill::Reader> reader, http::Response response) {
        const int status = response.status;
        auto reply =
            co_await transfer::reply_from_fill(m_query.request, std::move(reader), std::move(response));
        reply.cache_status = fmt::format("fwd={}; fwd-status={}", why(), status);
        co_return reply;
    }

    Context& m_context;
    const proxy::Query& m_query;
    const http::Headers& m_headers;
    policy::Expectation m_expectation;
    std::optional<proxy::Cached> m_held;
};

http::Task<> revalidate_later(std::shared_ptr<Context> context, http::Request request, proxy::Route route) {
    request.method = "GET";
    const proxy::Query query = {request, std::move(route), {}};
    Lookup lookup(*context, query);
    co_await lookup.share();
}

} // namespace

std::optional<Reply> answer_if_fresh(Context& context, const proxy::Query& query) {
    try {
        return Lookup(context, query).answer_if_fresh();
    } catch (const util::Error&) {
        return std::nullopt; // `answer_http` reports a cache that fails, and does without it.
    }
}

http::Task<Reply> answer_http(Context& context, const proxy::Query& query) {
    Lookup lookup(context, query);
    auto reply = co_await lookup.answer();
    if (policy::is_upstream_failure(reply.response.status)) {
        const std::function<void()> replace = [&] { lookup.put_stand_in_for(reply); };
        co_await try_offload(context, replace);
    }
    co_return reply;
}

} // namespace mirror::cache
