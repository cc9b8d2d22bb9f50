#include "mirror/serve/record/recording.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/ecosystems/table.hpp"
#include "mirror/net/upstream/netrc.hpp"
#include "mirror/net/upstream/proxy_settings.hpp"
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
    // So that a proxy that cannot be used shows now.
    for (const auto* site : {"http://example.invalid", "https://example.invalid"}) {
        upstream::proxy_for(util::Url::parse(site).value(), *settings.user);
    }
    // How long to wait is for the command to say.
    settings.first_byte_timeout = settings.stall_timeout = std::chrono::minutes(5);
    return settings;
}

class RecordingMode : public serve::Mode {
public:
    RecordingMode(Shared& shared, http::Server& server, std::shared_ptr<serve::Handlers> handlers)
        : m_shared(shared), m_server(server), m_handlers(std::move(handlers)) {}

    upstream::Client* upstream() override { return m_shared.upstream.get(); }

    std::optional<Reply> answer_locally(const Query& /*query*/, std::optional<Reply> held) override {
        return held;
    }

    http::Task<Reply> on_file_miss(const Query& query) override {
        return answer_http(m_shared, m_server, query);
    }

    http::Task<Reply> on_git_fetch(const Query& query, serve::RequestBody& /*body*/,
                                   serve::GitRequest request, serve::HeldRepository /*held*/) override {
        Reply reply;
        const std::function<void()> fetch = [&] {
            reply = m_shared.git.answer(m_handlers->git, query, request);
        };
        co_await m_server.offload(fetch);
        co_return reply;
    }

    http::Task<Reply> on_lfs_batch(const Query& query, const serve::LfsBatch& batch,
                                   Reply /*held*/) override {
        return batch.is_download ? serve::relink_batch(*m_shared.upstream, m_shared.links, query, batch)
                                 : serve::relay(*m_shared.upstream, serve::outgoing(query), "method");
    }

    /// The answer to such a request is often a token, and repeating it would not repeat its effect.
    void before_relay(const Query& query) override {
        if (!ecosystems::is_routine_probe(query.route.url)) {
            m_shared.ledger.omit(
                {fmt::format("{} {}", query.request.method, address::redacted(query.route.url)),
                 "only downloads are recorded, so a replay will miss it", true});
        }
    }

private:
    Shared& m_shared;
    http::Server& m_server;
    std::shared_ptr<serve::Handlers> m_handlers;
};

} // namespace

Recording::Recording(store::Store& store)
    : Recording(store, upstream::make_client(settings_of_user()),
                upstream::read_netrc(util::Environment::current())) {}

Recording::Recording(store::Store& store, std::shared_ptr<upstream::Client> client, std::string netrc)
    : m_shared(std::make_unique<Shared>(store, std::move(client), std::move(netrc))) {}

Recording::~Recording() = default;

std::unique_ptr<serve::Mode> Recording::make_mode(http::Server& server,
                                                  std::shared_ptr<serve::Handlers> handlers) {
    return std::make_unique<RecordingMode>(*m_shared, server, std::move(handlers));
}

void Recording::finish_downloads(const std::function<bool()>& keep_waiting) {
    m_shared->ledger.wait_for_downloads(keep_waiting);
}

void Recording::stop_fetching() {
    m_shared->git.stop();
}

void Recording::finish(model::Snapshot& snapshot, util::Progress& progress) {
    auto& ledger = m_shared->ledger;
    snapshot.repositories = m_shared->git.finish(m_shared->insertion, progress);
    ledger.finish(snapshot);
    for (const auto& file : snapshot.files) {
        m_shared->insertion.add_blob(ledger.path_of(file), file.sha256);
    }
}

std::vector<store::Clash> Recording::commit(const model::Snapshot& snapshot) {
    return m_shared->insertion.commit({{snapshot.name, &snapshot}}, store::OnPinnedClash::replace);
}

} // namespace mirror::record
