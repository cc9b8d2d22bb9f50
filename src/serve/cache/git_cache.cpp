#include "context.hpp"
#include "mirror/address/secrets.hpp"
#include "mirror/net/policy/freshness.hpp"
#include "mirror/net/policy/storage.hpp"
#include "mirror/serve/relay.hpp"
#include "mirror/util/folder.hpp"

namespace mirror::cache {
namespace {

using serve::Reply;
using Result = Mirrors::Result;

/// Git tries a name under every prefix, so "refs/release/1" may just mean the branch "release/1".
bool asks_for_unmirrored_refs(const git::UploadRequest& upload, const git::View& view) {
    return std::ranges::any_of(upload.ref_prefixes, [&](std::string_view name) {
        const auto kind = util::consume_prefix(name, "refs/") ? util::cut(name, "/") : util::Halves{};
        return kind.found && !util::has({"heads", "tags", "remotes"}, kind.before) &&
               !view.has_name_like(std::string(name));
    });
}

/// Blocks. Keeps upstream's redirect for a repository that has moved, or drops it when it no longer applies.
void note_move(EngineState& engine, const util::Url& url, const http::Response& response) {
    auto& entries = engine.store.cache.entries;
    const auto key = policy::cache_key(url);
    const auto target = policy::redirect_target(response, url);
    if (!target || !target->path.ends_with("/info/refs") || address::has_secrets(*target)) {
        entries.remove_url(key);
        return;
    }
    const auto known = entries.of_url(key);
    if (known.empty() || known.front().headers.get("Location") != target->str()) {
        const http::Headers headers = {{"Location", target->str()}, {"Cache-Control", "max-age=0"}};
        store::CacheEntry entry = {
            {response.status, {}, headers, util::sha256_hex(""), 0, url.is_https(), {}},
            key,
            {},
            http::now(),
            http::now(),
            false,
            {}};
        entries.put(std::move(entry), {engine.scratch / ("move-" + util::random_hex(8)),
                                       std::make_shared<const std::string>()});
    }
}

class GitLookup {
public:
    GitLookup(Context& context, const serve::Query& query, serve::RequestBody& body,
              serve::GitRequest request, serve::HeldRepository held)
        : m_context(context), m_mirrors(context.engine.mirrors), m_query(query), m_body(body),
          m_request(std::move(request)), m_upload(git::UploadRequest::parse(query.body)),
          m_key(m_request.repository.key()), m_held(std::move(held)) {}

    http::Task<Reply> answer() {
        const bool has_credentials = policy::has_credentials(m_query.request.headers, m_query.route.url);
        if (has_credentials && m_held.is_in_snapshot) {
            return relay_or_serve();
        }
        if (has_credentials || (!m_upload && !m_held.view)) { // A request with SHA-256 ids does not parse.
            return relay_request("bypass");
        }
        return m_request.step == serve::GitRequest::Step::advertise ? advertise() : upload();
    }

private:
    http::Task<Result> refresh() {
        const Mirrors::RefreshRequest request = {m_request.repository, m_context.upstream,
                                                 m_held.view != nullptr, m_context.options.max_size};
        const std::function<http::Task<>()> send_processing = [this] { return m_body.send_processing(); };
        auto ending = co_await m_mirrors.refresh(request, send_processing);
        m_failure = std::move(ending.problem);
        const std::function<void()> find = [this] {
            m_held = m_context.handlers->git.find(m_request.repository);
        };
        co_await try_offload(m_context, find);
        co_return ending.result;
    }

    /// Nothing for the usual timeout.
    std::optional<std::chrono::seconds> first_byte_timeout() const {
        const bool is_upload = m_request.step == serve::GitRequest::Step::upload;
        if (!m_held.view) {
            return is_upload ? std::optional(serve::k_git_timeout) : std::nullopt;
        }
        return m_upload && !m_upload->wants.empty() ? std::nullopt : std::optional(k_longest_silence);
    }

    http::Task<Reply> relay_request(const char* why) {
        auto request = serve::outgoing(m_query);
        request.first_byte_timeout = first_byte_timeout();
        if (!serve::speaks_v2(m_query.request)) {
            // Otherwise upstream would switch the client to v2, which this machine's git cannot serve.
            request.headers.remove("Git-Protocol");
        }
        return serve::relay(*m_context.upstream, std::move(request), why);
    }

    /// Upstream's answer if it has one, and otherwise what is held.
    http::Task<Reply> relay_or_serve() {
        std::optional<Reply> reply;
        try {
            reply = co_await relay_request("miss");
            m_failure = serve::upstream_failure_of(*reply);
        } catch (const upstream::Failure& failure) {
            m_failure = failure.what();
        }
        if (!reply || reply->response.status != 200) {
            reply = co_await serve(serve::Outcome::stale);
        }
        co_return std::move(*reply);
    }

    /// True if all refs are wanted (`git ls-remote`, `git clone --mirror`), and upstream has just answered.
    bool lists_all_upstream_has() const {
        const auto& prefixes = m_upload->ref_prefixes;
        return m_upload->lists_refs && (prefixes.empty() || util::has(prefixes, "refs/")) &&
               !m_held.is_in_snapshot && m_context.options.git_ttl.count() == 0 &&
               m_mirrors.was_refreshed_within(m_key, k_longest_silence);
    }

    http::Task<Reply> serve(serve::Outcome outcome) {
        Reply reply;
        const std::function<void()> start = [&] {
            reply = m_context.handlers->git.serve(m_query, m_request, m_held);
        };
        co_await m_context.engine.server.offload(start);
        if (reply.outcome == serve::Outcome::hit && outcome != serve::Outcome::hit) {
            reply.outcome = outcome;
            reply.cache_status =
                outcome == serve::Outcome::stale ? serve::k_stale_status : "fwd=uri-miss; stored";
        }
        reply.upstream_failure = m_failure;
        co_return reply;
    }

    /// An unmirrored repository is relayed here. Only the next request shows whether it is worth mirroring.
    http::Task<Reply> discover() {
        Reply reply;
        try {
            reply = co_await relay_request("uri-miss");
        } catch (const upstream::Failure& failure) {
            reply = serve::failure_reply(m_query, failure);
        }
        const std::function<void()> keep_or_use_move = [&] {
            if (!policy::is_upstream_failure(reply.response)) {
                note_move(m_context.engine, m_query.route.url, reply.response);
            } else if (auto move =
                           m_context.handlers->files.find_equivalent(m_query.route, {}, &m_query.request)) {
                auto failure = serve::upstream_failure_of(reply);
                reply = serve::cached_reply(m_query.request, std::move(*move));
                reply.upstream_failure = std::move(failure);
                reply.outcome = serve::Outcome::stale;
                reply.cache_status = serve::k_stale_status;
            }
        };
        co_await try_offload(m_context, keep_or_use_move);

        // A plain file server gets no next request of git's own, but only ones for its files.
        const auto type = reply.response.headers.get("Content-Type");
        if (reply.response.status == 200 && !util::contains(type, "x-git-") &&
            !m_mirrors.is_unmirrorable(m_key)) {
            co_await refresh();
            if (m_held.view) {
                reply = co_await serve(serve::Outcome::miss);
            }
        }
        co_return reply;
    }

    http::Task<Reply> advertise() {
        auto result = Result::current;
        const bool asks =
            (m_held.view || m_held.is_withdrawn) &&
            !(m_held.cached && m_mirrors.was_refreshed_within(m_key, m_context.options.git_ttl));
        if (asks) {
            result = co_await refresh();
        }
        Reply reply;
        if (!m_held.view) {
            reply = co_await discover();
        } else if (asks && result == Result::current && !m_held.is_in_snapshot &&
                   !serve::speaks_v2(m_query.request)) {
            // In the old protocol a client does not say which refs it wants, so it must see unmirrored refs
            // too.
            reply = co_await relay_or_serve();
        } else {
            reply =
                co_await serve(result == Result::unavailable ? serve::Outcome::stale : serve::Outcome::hit);
            reply.is_confirmed = asks;
        }
        co_return reply;
    }

    http::Task<Reply> upload() {
        const auto upload = serve::parse_upload(m_query);
        const bool mirrors_now = !m_held.view && !m_held.is_withdrawn && !m_mirrors.is_unmirrorable(m_key) &&
                                 !upload.wants.empty() && !upload.knows_of_shallow && !upload.filtered;
        if (mirrors_now) {
            co_await refresh();
        }
        bool is_held = false;
        const std::function<void()> check = [&] {
            is_held = m_held.view && !lists_all_upstream_has() &&
                      !asks_for_unmirrored_refs(upload, *m_held.view) &&
                      !m_held.view->first_unheld(upload.wants);
        };
        co_await m_context.engine.server.offload(check);
        Reply reply;
        if (is_held) {
            const bool was_fetched = m_mirrors.claim_fetched(m_key, upload.wants) || mirrors_now;
            reply = co_await serve(was_fetched ? serve::Outcome::miss : serve::Outcome::hit);
        } else if (m_held.view) {
            reply = co_await relay_or_serve();
        } else {
            reply = co_await relay_request("uri-miss");
        }
        co_return reply;
    }

    Context& m_context;
    Mirrors& m_mirrors;
    const serve::Query& m_query;
    serve::RequestBody& m_body;
    serve::GitRequest m_request;
    std::optional<git::UploadRequest> m_upload;
    std::string m_key;
    serve::HeldRepository m_held;
    /// How upstream failed when it was last asked, if it did.
    std::string m_failure;
};

} // namespace

http::Task<Reply> answer_git(Context& context, const serve::Query& query, serve::RequestBody& body,
                             serve::GitRequest request, serve::HeldRepository held) {
    GitLookup lookup(context, query, body, std::move(request), std::move(held));
    auto reply = co_await lookup.answer();
    co_return reply;
}

} // namespace mirror::cache
