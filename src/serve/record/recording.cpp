#include "mirror/serve/record/recording.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/ecosystems/table.hpp"
#include "mirror/net/upstream/netrc.hpp"
#include "mirror/net/upstream/settings.hpp"
#include "mirror/serve/relay.hpp"
#include "recorders.hpp"

#include <fmt/core.h>

namespace mirror::record {
namespace {

using serve::Query;
using serve::Reply;

upstream::Settings settings_of_user() {
    auto settings = upstream::Settings::for_user(util::Environment::current());
    settings.name = "mirror-" + util::random_hex(6);
    // Fail now if a proxy setting is unusable.
    for (const auto* site : {"http://example.invalid", "https://example.invalid"}) {
        upstream::proxy_for(util::Url::parse(site).value(), *settings.user);
    }
    // Long, so that the command's own timeouts decide.
    settings.first_byte_timeout = settings.stall_timeout = std::chrono::minutes(5);
    return settings;
}

class RecordingMode : public serve::Mode {
public:
    RecordingMode(RecordingState& state, http::Server& server, std::shared_ptr<serve::Handlers> handlers)
        : m_state(state), m_server(server), m_handlers(std::move(handlers)) {}

    upstream::Client* upstream() override { return m_state.upstream.get(); }

    std::optional<Reply> answer_locally(const Query& /*query*/, std::optional<Reply>& held) override {
        return std::move(held);
    }

    http::Task<Reply> on_file_miss(const Query& query, std::optional<Reply> /*held*/) override {
        const auto resource = ecosystems::find_on_hub(query.route.url);
        return resource ? answer_hub(m_state, m_server, query, *resource)
                        : answer_http(m_state, m_server, query);
    }

    http::Task<Reply> on_git_fetch(const Query& query, serve::RequestBody& /*body*/,
                                   serve::GitRequest request, serve::HeldRepository /*held*/) override {
        Reply reply;
        const std::function<void()> fetch = [&] {
            reply = m_state.git.answer(m_handlers->git, query, request);
        };
        co_await m_server.offload(fetch);
        co_return reply;
    }

    http::Task<Reply> on_lfs_batch(const Query& query, const serve::LfsBatch& batch,
                                   Reply /*held*/) override {
        return batch.is_download ? serve::relink_batch(*m_state.upstream, m_state.links, query, batch)
                                 : serve::relay(*m_state.upstream, serve::outgoing(query), "method");
    }

    /// Not recorded: the response is often a token, and a replay would not repeat the request's effect.
    void before_relay(const Query& query) override {
        if (!ecosystems::is_routine_probe(query.route.url)) {
            m_state.responses.omit(
                {fmt::format("{} {}", query.request.method, address::redacted(query.route.url)),
                 "only downloads are recorded, so a replay will miss it", true});
        }
    }

private:
    RecordingState& m_state;
    http::Server& m_server;
    std::shared_ptr<serve::Handlers> m_handlers;
};

} // namespace

Recording::Recording(store::Store& store, util::Progress& progress)
    : Recording(store, upstream::make_client(settings_of_user()),
                upstream::read_netrc(util::Environment::current()), progress) {}

Recording::Recording(store::Store& store, std::shared_ptr<upstream::Client> client, std::string netrc,
                     util::Progress& progress)
    : m_state(std::make_unique<RecordingState>(store, std::move(client), std::move(netrc), progress)) {}

Recording::~Recording() = default;

std::unique_ptr<serve::Mode> Recording::make_mode(http::Server& server,
                                                  std::shared_ptr<serve::Handlers> handlers) {
    return std::make_unique<RecordingMode>(*m_state, server, std::move(handlers));
}

void Recording::finish_downloads(const std::function<bool()>& keep_waiting) {
    m_state->responses.wait_for_downloads(keep_waiting);
}

util::Strings Recording::asked_by(std::string_view agent) {
    return m_state->responses.asked_by(agent);
}

void Recording::stop_fetching() {
    m_state->git.stop();
}

void Recording::finish(model::Snapshot& snapshot, util::Progress& progress) {
    auto& responses = m_state->responses;
    snapshot.repositories = m_state->git.finish(m_state->insertion, progress);
    responses.finish(snapshot);
    for (const auto& file : snapshot.files) {
        m_state->insertion.add_blob(responses.path_of(file), file.chunk_digests());
    }
}

std::vector<store::Clash> Recording::commit(const model::Snapshot& snapshot) {
    return m_state->insertion.commit({{snapshot.name, &snapshot}}, store::OnPinnedClash::replace);
}

} // namespace mirror::record
