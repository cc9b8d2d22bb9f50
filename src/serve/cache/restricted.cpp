#include "restricted.hpp"

#include "keeping.hpp"
#include "mirror/ecosystems/table.hpp"
#include "mirror/net/policy/storage.hpp"
#include "mirror/serve/relay.hpp"

#include <fmt/core.h>

namespace mirror::cache {
namespace {

class RestrictedLookup {
public:
    RestrictedLookup(Context& context, const serve::Query& query) : m_context(context), m_query(query) {}

    http::Task<std::optional<serve::Reply>> answer() {
        const bool may_share = co_await ask_upstream();
        if (!may_share) {
            co_return std::nullopt;
        }
        const serve::Query kept = {
            m_query.request, {m_query.route.kind, restricted_url(url_by_content())}, {}};
        // Look only after joining, so that a download cannot finish unnoticed in between.
        auto joined = m_context.engine.fills.join(policy::cache_key(kept.route.url), m_query.request.headers);
        std::optional<serve::Cached> cached;
        const std::function<void()> find = [&] {
            cached = m_context.handlers->files.find_cached(kept.route.url, m_query.request.headers,
                                                           &m_query.request);
        };
        co_await try_offload(m_context, find);
        std::optional<serve::Reply> reply;
        if (cached && cached->entry.size == m_head.body_size) {
            reply = serve::cached_reply(m_query.request, std::move(*cached));
            reply->outcome = serve::Outcome::revalidated;
            reply->cache_status = "fwd=request; fwd-status=200";
        } else {
            reply = co_await share(std::move(joined), kept);
        }
        if (reply) {
            auto& headers = reply->response.headers;
            headers.set("Cache-Control", "private");
            if (m_head.headers.has("X-Repo-Commit")) { // The bytes may have come for another commit.
                headers.set("X-Repo-Commit", m_head.headers.get("X-Repo-Commit"));
            }
        }
        co_return reply;
    }

private:
    /// True if this client may have it, and it fits in the cache. A login page is a 200 too.
    http::Task<bool> ask_upstream() {
        auto request = serve::outgoing(m_query);
        const auto answer = co_await serve::fetch_head(*m_context.upstream, std::move(request));
        m_head = answer->head;
        const bool fits = m_head.body_size.value_or(UINT64_MAX) <= m_context.options.max_size;
        const bool is_page = util::contains(m_head.headers.get("Content-Type"), "html");
        co_return m_head.status == 200 && fits && !is_page;
    }

    /// The same for each commit that has this file, and for each image of the host that has this layer.
    util::Url url_by_content() const {
        auto url = m_query.route.url;
        const auto resource = ecosystems::find_on_hub(url).value();
        if (const auto sha256 = resource.expected_sha256(m_head.headers); !sha256.empty()) {
            url.path = fmt::format("/{}@{}", util::percent_encode(resource.package_key), sha256);
            url.query.clear();
        }
        return url;
    }

    serve::Origin make_origin() const { return {m_context.upstream, serve::outgoing(m_query), std::nullopt}; }

    http::Task<std::optional<serve::Reply>> share(serve::Fills::Joined joined, const serve::Query& kept) {
        using Stage = serve::Fill::Stage;
        const bool is_leader = joined.lead != nullptr;
        if (is_leader) {
            auto origin = make_origin();
            const http::Headers unconditional;
            auto fetched = co_await origin.fetch(unconditional);
            auto& head = fetched.timed.response;
            head.headers.remove("Vary"); // The login that it varies by has been checked.
            if (head.status != 200 || fetched.verdict != policy::Verdict::plausible ||
                head.headers.has("Content-Encoding")) {
                co_return std::nullopt;
            }
            auto sink = make_entry_sink(m_context, kept, {});
            co_await serve::start_download(m_context.engine.server, std::move(joined.lead), std::move(origin),
                                           std::move(fetched), {}, std::move(sink));
        }
        const auto stage = co_await joined.reader->wait_for_answer();
        if (stage != Stage::streaming && stage != Stage::whole) {
            co_return std::nullopt;
        }
        auto response = joined.reader->head().response;
        auto origin = make_origin();
        auto reply = co_await serve::reply_from_fill(m_query.request, std::move(joined.reader),
                                                     std::move(response), std::move(origin));
        reply.cache_status = "fwd=uri-miss; fwd-status=200";
        reply.is_collapsed = !is_leader;
        co_return reply;
    }

    Context& m_context;
    const serve::Query& m_query;
    /// Upstream's answer to this client's HEAD.
    http::Response m_head;
};

} // namespace

http::Task<std::optional<serve::Reply>> answer_restricted(Context& context, const serve::Query& query) {
    RestrictedLookup lookup(context, query);
    auto reply = co_await lookup.answer();
    co_return reply;
}

} // namespace mirror::cache
