#include "mirror/net/policy/directives.hpp"
#include "mirror/net/policy/freshness.hpp"
#include "mirror/serve/origin.hpp"
#include "mirror/serve/relay.hpp"
#include "restricted.hpp"
#include "shared_request.hpp"

#include <boost/asio/this_coro.hpp>

// A hub's content is kept once, by its commit or digest, whatever name and login a client asks with.
namespace mirror::cache {
namespace {

using serve::Query;
using serve::Reply;

/// True if the URL itself is refused. A bad range, a failed condition or a rate limit does not count.
bool is_refusal(const http::Response& response) {
    const auto status = response.status;
    return ((status >= 400 && status <= 405) || status == 410) && !policy::is_upstream_failure(response);
}

class HubLookup {
    using Kind = ecosystems::HubResource::Kind;

public:
    HubLookup(Context& context, const Query& query, const ecosystems::HubResource& resource,
              bool has_fallback)
        : m_context(context), m_query(query), m_url(query.route.url), m_resource(resource),
          m_api(*resource.api), m_shared(query, context.options.rules), m_has_fallback(has_fallback) {}

    http::Task<Reply> answer() {
        const std::function<void()> look = [this] { look_at_what_is_held(); };
        co_await try_offload(m_context, look);
        Reply reply;
        try {
            reply = co_await choose_way();
        } catch (const upstream::Failure& failure) {
            co_return serve::failure_reply(m_query, failure);
        }
        if (reply.outcome != serve::Outcome::stale && !policy::is_upstream_failure(reply.response)) {
            auto companions = m_api.companions(m_url, m_head.value_or(reply.response), {});
            if (!(companions.is_itself && m_is_name_current) &&
                m_context.engine.companions.claim(companions)) {
                const auto executor = co_await http::asio::this_coro::executor;
                m_context.engine.server.spawn(executor, keep(std::move(companions)));
            }
        }
        co_return reply;
    }

private:
    void look_at_what_is_held() {
        const auto& files = m_context.handlers->files;
        m_held = find_held(m_query, nullptr);
        m_has_own_entry = files.find_equivalent(m_query.route, m_shared.query.request.headers).has_value();
        m_has_fallback |= m_held || m_has_own_entry;
        m_has_other_versions = !m_resource.package_key.empty() && files.holds_package(m_resource.package_key);
    }

    /// Blocks.
    std::optional<Reply> find_held(const Query& query, const http::Headers* upstream) const {
        auto held =
            m_context.handlers->files.answer_as_index(query, serve::FileHandler::Listed::all_held, upstream);
        return held && serve::is_from_held_packages(*held) ? std::move(held) : std::nullopt;
    }

    static bool is_content(const std::optional<Reply>& held) { return held && held->response.status < 400; }
    bool is_head() const { return m_query.request.method == "HEAD"; }

    /// True if HTTP's own rules for a cache decide.
    bool is_ordinary() const {
        const policy::Directives directives(m_query.request.headers);
        // An older version made such an entry, or the site is no hub.
        const bool is_kept_by_url = m_has_own_entry && !m_held;
        return m_resource.kind != Kind::content || directives.has("no-store") ||
               directives.has("only-if-cached") ||
               (!m_shared.has_login && (m_shared.rule.is_configured || is_kept_by_url));
    }

    http::Task<Reply> choose_way() {
        if (m_resource.kind == Kind::token || !serve::is_reading(m_query.request)) {
            return serve::relay(*m_context.upstream, outgoing(m_query), "bypass");
        }
        if (is_ordinary()) {
            return answer_http(m_context, m_query, m_has_fallback);
        }
        if (!m_resource.is_fixed) {
            return by_name();
        }
        // Upstream may renew an entry of this very URL. And a client that pushes asks by HEAD what upstream
        // has.
        if (m_has_own_entry || is_head()) {
            return by_version(m_query);
        }
        return is_content(m_held) ? take_held() : m_has_other_versions ? by_name() : by_version(m_query);
    }

    http::Task<Reply> take_held() { co_return std::move(m_held.value()); }

    /// Asks upstream, as this client, what the name leads to now.
    http::Task<Reply> by_name() {
        std::unique_ptr<upstream::Response> answer;
        try {
            answer = co_await serve::fetch_head(*m_context.upstream, outgoing(m_query));
        } catch (const upstream::Failure&) {
            if (m_held || !m_has_own_entry) {
                throw;
            }
        }
        const auto fixed = answer && answer->head.status == 200 ? m_api.fixed_url(m_url, answer->head.headers)
                                                                : std::nullopt;
        if (!fixed) {
            auto reply = co_await without_version(std::move(answer));
            co_return reply;
        }
        m_head = answer->head;
        const auto known = m_held ? m_api.fixed_url(m_url, m_held->response.headers) : std::nullopt;
        m_is_name_current = known && known->str() == fixed->str();

        const Query query = {m_query.request, {m_query.route.kind, *fixed}, {}};
        auto reply = co_await find_same_content(query);
        if (is_head()) {
            co_return serve::relayed(std::move(answer), "uri-miss");
        }
        if (!is_content(reply)) {
            reply = co_await by_version(query);
        }
        // Some sites state a commit or a digest, but serve the content only by its name.
        if (is_refusal(reply.value().response)) {
            reply.reset();
            auto by_url = co_await answer_http(m_context, m_query, m_has_fallback);
            co_return by_url;
        }
        reply.value().is_confirmed = true;
        reply.value().response.headers.set("Cache-Control",
                                           m_shared.has_login ? "private, no-cache" : "no-cache");
        co_return std::move(reply.value());
    }

    /// For when the HEAD has failed, was refused, or named no commit or digest.
    http::Task<Reply> without_version(std::unique_ptr<upstream::Response> head) {
        const bool has_failed = head && policy::is_upstream_failure(head->head);
        const bool will_be_replaced = has_failed && m_held;
        if (will_be_replaced || (head && !has_failed && is_head())) {
            co_return serve::relayed(std::move(head), "uri-miss");
        }
        auto reply = co_await answer_http(m_context, m_query, m_has_fallback);
        co_return reply;
    }

    http::Task<std::optional<Reply>> find_same_content(const Query& fixed) {
        std::optional<Reply> held;
        const std::function<void()> find = [&] { held = find_held(fixed, &m_head.value().headers); };
        co_await try_offload(m_context, find);
        // If the name itself is to be kept, that one download brings the content too.
        auto companions = m_api.companions(m_url, m_head.value(), {});
        if (!is_content(held) && companions.is_itself) {
            http::Headers headers;
            // Another client's download may just have ended.
            if (!m_context.engine.companions.claim(companions)) {
                headers.add("Cache-Control", "max-age=2, max-stale");
            }
            co_await keep(std::move(companions), std::move(headers));
            co_await try_offload(m_context, find);
        }
        co_return held;
    }

    /// First as anyone, and then with the client's login.
    http::Task<Reply> by_version(const Query& query) {
        const SharedRequest shared(query, m_context.options.rules);
        auto reply = co_await answer_http(m_context, shared.query, m_has_fallback);
        if (shared.is_answered_by(reply) || (reply.outcome == serve::Outcome::error && m_has_fallback)) {
            co_return reply;
        }
        reply = {};
        if (is_head()) {
            auto answer = co_await serve::fetch_head(*m_context.upstream, outgoing(query));
            co_return serve::relayed(std::move(answer), "bypass");
        }
        auto restricted = co_await answer_restricted(m_context, query);
        if (!restricted) {
            auto answer = co_await serve::fetch_through_links(*m_context.upstream, outgoing(query));
            restricted = serve::relayed(std::move(answer), "bypass");
        }
        if (restricted->response.status < 400) {
            const std::function<void()> note = [this] {
                m_context.engine.store.cache.note_private_host(m_url.host);
            };
            co_await try_offload(m_context, note);
        }
        co_return std::move(*restricted);
    }

    upstream::Request outgoing(const Query& query) const {
        auto request = serve::outgoing(query);
        if (m_has_fallback) {
            request.first_byte_timeout = timeout_with_fallback(m_context, m_url);
        }
        return request;
    }

    /// Without a login, since only what anyone may have is kept. The task may outlive this lookup.
    http::Task<> keep(ecosystems::Companions companions, http::Headers headers = {}) const {
        // A data set's listing may have thousands of pages, which would use up the hub's rate limit. A later
        // request goes on from here.
        constexpr std::size_t k_most_companions = 52;
        const auto answer_file = [context = m_context.shared_from_this()](const Query& query) {
            return answer_http(*context, query, false);
        };
        return m_context.engine.companions.fetch(answer_file, m_api, std::move(companions),
                                                 std::move(headers), k_most_companions);
    }

    Context& m_context;
    const Query& m_query;
    const util::Url& m_url;
    const ecosystems::HubResource& m_resource;
    const ecosystems::HubApi& m_api;
    const SharedRequest m_shared;
    bool m_has_fallback;
    /// The answer that the snapshots and the cache give without upstream.
    std::optional<Reply> m_held;
    bool m_has_own_entry = false;
    bool m_has_other_versions = false;
    /// What is held under the name is what upstream has now.
    bool m_is_name_current = false;
    /// What upstream said to a HEAD for the URL.
    std::optional<http::Response> m_head;
};

} // namespace

http::Task<Reply> answer_hub(Context& context, const Query& query, ecosystems::HubResource resource,
                             bool has_fallback) {
    HubLookup lookup(context, query, resource, has_fallback);
    auto reply = co_await lookup.answer();
    co_return reply;
}

} // namespace mirror::cache
