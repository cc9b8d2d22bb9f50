#include "mirror/serve/offline/mode.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/ecosystems/table.hpp"
#include "mirror/git/protocol.hpp"

namespace mirror::offline {

namespace {

using serve::Outcome;
using serve::Query;
using serve::Reply;

/// A pin asks for those very bytes.
bool may_list_what_is_not_held(const Query& query, const Reply& held) {
    return held.made_from && !held.made_from->is_pinned && !held.made_from->is_from_hub &&
           ecosystems::classify(query.route.url, query.request.headers).is_index;
}

/// What a hub refused when it was recorded may be held now, and a mirror asks for no login.
bool is_refusal_by_hub(const Query& query, const Reply& held) {
    const auto resource = ecosystems::find_on_hub(query.route.url);
    return resource &&
           (resource->kind == ecosystems::HubResource::Kind::greeting ? held.response.status == 401
                                                                      : held.response.status >= 400);
}

class OfflineMode : public serve::Mode {
public:
    OfflineMode(http::Server& server, std::shared_ptr<serve::Handlers> handlers)
        : m_server(server), m_handlers(std::move(handlers)) {}

    upstream::Client* upstream() override { return nullptr; }

    std::optional<Reply> answer_locally(const Query& query, std::optional<Reply>& held) override {
        auto* cache = m_handlers->files.cache();
        const auto version = cache != nullptr ? cache->database.foreign_version() : 0;
        auto reply = look_up(query, held);
        const bool may_be_too_early =
            cache != nullptr && (reply.outcome == Outcome::miss || reply.outcome == Outcome::probe) &&
            (cache->database.is_behind_other_daemons() || cache->database.foreign_version() != version);
        return may_be_too_early ? std::nullopt : std::optional(std::move(reply));
    }

    /// A caching daemon on the same store may just have fetched it.
    http::Task<Reply> on_file_miss(const Query& query, std::optional<Reply> held) override {
        Reply reply;
        const std::function<void()> job = [&] {
            m_handlers->files.cache()->database.wait_for_other_daemons();
            reply = look_up(query, held);
        };
        co_await m_server.offload_slow(job);
        co_return reply;
    }

    http::Task<Reply> on_git_fetch(const Query& query, serve::RequestBody& /*body*/,
                                   serve::GitRequest request, serve::HeldRepository held) override {
        Reply reply;
        const std::function<void()> job = [&] { reply = answer_git(query, request, held); };
        co_await m_server.offload(job);
        co_return reply;
    }

    http::Task<Reply> on_lfs_batch(const Query& /*query*/, const serve::LfsBatch& /*batch*/,
                                   Reply held) override {
        co_return held;
    }

private:
    Reply look_up(const Query& query, std::optional<Reply>& held) {
        if (auto reply = best_held(query, held)) {
            return std::move(*reply);
        }
        // Masked as in a snapshot, so that the miss can be matched with the file that later answers it.
        const auto& url = query.route.url;
        return serve::miss_reply(
            query, {model::Miss::k_file, (address::has_secrets(url) ? address::masked(url) : url).str()});
    }

    std::optional<Reply> best_held(const Query& query, std::optional<Reply>& held) {
        if (held && !may_list_what_is_not_held(query, *held) && !is_refusal_by_hub(query, *held)) {
            return std::move(held);
        }
        // Upstream's own pages come last, since they list packages that are not held.
        auto reply = m_handlers->files.answer_as_index(query);
        if (reply && serve::is_from_held_packages(*reply)) {
            return reply;
        }
        if (held || !serve::is_reading(query.request)) {
            return held ? std::move(held) : std::move(reply);
        }
        auto cached = m_handlers->files.find_equivalent(query.route, query.request.headers, &query.request);
        return cached ? serve::cached_reply(query.request, std::move(*cached)) : std::move(reply);
    }

    Reply answer_git(const Query& query, const serve::GitRequest& request,
                     const serve::HeldRepository& held) {
        // A recording may know that upstream had no such repository either.
        if (auto recorded = held.view ? std::nullopt : m_handlers->files.answer_from_snapshots(query)) {
            return std::move(*recorded);
        }
        if (auto moved = held.view ? std::nullopt
                                   : m_handlers->files.find_equivalent(query.route, {}, &query.request)) {
            return serve::cached_reply(query.request, std::move(*moved));
        }
        auto reply = m_handlers->git.serve(query, request, held);
        if (request.step == serve::GitRequest::Step::upload && reply.outcome == Outcome::hit) {
            // The reply is unchanged, since git itself reports the missing ref. Only the miss is recorded.
            for (const auto& name : git::named_refs(serve::parse_upload(query))) {
                if (!held.view->has_ref(name)) {
                    reply.outcome = Outcome::miss;
                    reply.misses.push_back({model::Miss::k_ref, request.repository.str(), name});
                }
            }
        }
        return reply;
    }

    http::Server& m_server;
    std::shared_ptr<serve::Handlers> m_handlers;
};

} // namespace

std::unique_ptr<serve::Mode> make_mode(http::Server& server, std::shared_ptr<serve::Handlers> handlers) {
    return std::make_unique<OfflineMode>(server, std::move(handlers));
}

} // namespace mirror::offline
