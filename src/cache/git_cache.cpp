#include "git_cache.hpp"

#include "mirror/policy/storage.hpp"
#include "relay.hpp"

namespace mirror::cache {
namespace {

using proxy::Reply;
using Result = Mirrors::Result;
using Sources = proxy::GitService::Sources;

/// A client asks for each place where a name might be, so "refs/release/1" may only mean a branch.
bool asks_for_unmirrored_refs(const git::UploadRequest& upload, const git::View& view) {
    return std::any_of(upload.ref_prefixes.begin(), upload.ref_prefixes.end(), [&](std::string_view name) {
        const auto kind = util::consume_prefix(name, "refs/") ? util::cut(name, "/") : util::Halves{};
        return kind.found && !util::has({"heads", "tags", "remotes"}, kind.before) &&
               !view.has_name_like(std::string(name));
    });
}

class GitLookup {
public:
    GitLookup(Context& context, const proxy::Query& query, proxy::GitRequest request)
        : m_context(context), m_mirrors(context.shared.mirrors), m_query(query),
          m_request(std::move(request)), m_key(m_request.repository.key()) {}

    http::Task<Reply> answer() {
        co_await look();
        Reply reply;
        if (!m_held.is_in_snapshot && policy::has_credentials(m_query.request.headers, m_query.route.url)) {
            reply = co_await pass_on("bypass");
        } else if (m_request.step == proxy::GitRequest::Step::advertise) {
            reply = co_await advertise();
        } else {
            reply = co_await upload();
        }
        co_return reply;
    }

private:
    /// A repository that upstream has stopped giving to all comers is not given to them from the cache
    /// either.
    http::Task<> look() {
        const std::function<void()> find = [this] {
            auto& git = m_context.responder->git;
            m_is_withdrawn = m_mirrors.is_withdrawn(m_key);
            m_held = git.find(m_request.repository, m_is_withdrawn ? Sources::snapshots : Sources::all);
        };
        co_await try_offload(m_context, find);
    }

    http::Task<Result> refresh() {
        const Mirrors::Wish wish = {m_request.repository, m_context.upstream, m_held.view != nullptr};
        const auto result = co_await m_mirrors.refresh(wish);
        co_await look();
        co_return result;
    }

    http::Task<Reply> pass_on(const char* why) {
        auto request = outgoing(m_query);
        request.patience =
            m_request.step == proxy::GitRequest::Step::upload ? std::optional(k_git_patience) : std::nullopt;
        auto reply = co_await relay(*m_context.upstream, request, why);
        co_return reply;
    }

    /// Upstream's answer if it has one, and otherwise what is held.
    http::Task<Reply> pass_on_or_serve() {
        std::optional<Reply> reply;
        try {
            reply = co_await pass_on("miss");
        } catch (const upstream::Failure&) {
            reply.reset();
        }
        if (!reply || reply->response.status != 200) {
            reply = co_await serve(proxy::Outcome::stale);
        }
        co_return std::move(*reply);
    }

    http::Task<Reply> serve(proxy::Outcome outcome) {
        Reply reply;
        const std::function<void()> start = [&] {
            reply = proxy::GitService::serve(m_query, m_request, m_held);
        };
        co_await m_context.shared.server.offload(start);
        if (reply.outcome == proxy::Outcome::hit && outcome != proxy::Outcome::hit) {
            reply.outcome = outcome;
            reply.cache_status =
                outcome == proxy::Outcome::stale ? "hit; detail=stale" : "fwd=uri-miss; stored";
        }
        co_return reply;
    }

    /// Whether a repository is worth mirroring shows only in the next request, so until then this is relayed.
    http::Task<Reply> advertise() {
        auto result = Result::current;
        const bool asks = (m_held.view || m_is_withdrawn) &&
                          !(m_held.cached && m_mirrors.is_younger(m_key, m_context.options.git_ttl));
        if (asks) {
            result = co_await refresh();
        }
        Reply reply;
        if (!m_held.view) {
            reply = co_await pass_on("uri-miss");
        } else if (asks && result == Result::current && !m_held.is_in_snapshot &&
                   !proxy::speaks_v2(m_query.request)) {
            // In the old protocol a client never says which refs it wants, so it must be shown the unmirrored
            // too.
            reply = co_await pass_on_or_serve();
        } else {
            reply =
                co_await serve(result == Result::unavailable ? proxy::Outcome::stale : proxy::Outcome::hit);
        }
        co_return reply;
    }

    http::Task<Reply> upload() {
        const auto upload = proxy::parse_upload(m_query);
        const bool mirrors_now = !m_held.view && !m_is_withdrawn && !upload.wants.empty() &&
                                 !upload.knows_of_shallow && !upload.filtered;
        if (mirrors_now) {
            co_await refresh();
        }
        bool is_held = false;
        const std::function<void()> judge = [&] {
            is_held = m_held.view && !asks_for_unmirrored_refs(upload, *m_held.view) &&
                      !m_held.view->first_unheld(upload.wants);
        };
        co_await m_context.shared.server.offload(judge);
        Reply reply;
        if (is_held) {
            reply = co_await serve(mirrors_now ? proxy::Outcome::miss : proxy::Outcome::hit);
        } else if (m_held.view) {
            reply = co_await pass_on_or_serve();
        } else {
            reply = co_await pass_on("uri-miss");
        }
        co_return reply;
    }

    Context& m_context;
    Mirrors& m_mirrors;
    const proxy::Query& m_query;
    proxy::GitRequest m_request;
    std::string m_key;
    proxy::HeldRepository m_held;
    bool m_is_withdrawn = false;
};

} // namespace

http::Task<Reply> answer_git(Context& context, proxy::Query& query, proxy::RequestBody& body,
                             proxy::GitRequest request) {
    co_await proxy::load_body(context.shared.server, query, body);
    GitLookup lookup(context, query, std::move(request));
    auto reply = co_await lookup.answer();
    co_return reply;
}

} // namespace mirror::cache
