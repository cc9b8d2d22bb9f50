#include "mirror/record/recording.hpp"

#include "http_recorder.hpp"
#include "mirror/address/secrets.hpp"
#include "mirror/fetch/proxy_settings.hpp"
#include "mirror/proxy/probes.hpp"
#include "mirror/transfer/relay.hpp"

#include <fmt/core.h>

namespace mirror::record {
namespace {

using proxy::Query;
using proxy::Reply;

upstream::Settings settings_of_user() {
    upstream::Settings settings;
    settings.user = util::Environment::current();
    for (const auto* site : {"http://example.invalid", "https://example.invalid"}) {
        fetch::proxy_for(util::Url::parse(site).value(),
                         *settings.user); // One that cannot be used shows now.
    }
    // How long to wait is for the command to say.
    settings.connect_timeout = std::chrono::seconds(30);
    settings.first_byte_timeout = settings.stall_timeout = std::chrono::minutes(5);
    return settings;
}

class RecordingAnswerer : public proxy::Answerer {
public:
    RecordingAnswerer(Shared& shared, http::Server& server, std::shared_ptr<proxy::Responder> responder)
        : m_shared(shared), m_server(server), m_responder(std::move(responder)),
          m_pages(proxy::make_offline_answerer(server, m_responder)) {}

    http::Task<Reply> answer(Query& query, proxy::RequestBody& body) override {
        Reply reply;
        try {
            reply = co_await decide(query, body);
        } catch (const upstream::Failure& failure) {
            reply = transfer::failure_reply(query, failure);
        }
        co_return reply;
    }

private:
    http::Task<Reply> decide(Query& query, proxy::RequestBody& body) {
        if (query.route.kind == proxy::Route::Kind::page) {
            return m_pages->answer(query, body);
        }
        const auto git = proxy::GitRequest::parse(query);
        if (git && git->step != proxy::GitRequest::Step::push) {
            return answer_git(query, body, *git);
        }
        if (proxy::LfsBatch::is_asked_for(query) &&
            util::contains(query.request.headers.get("Content-Type"), "git-lfs")) {
            return answer_lfs(query, body);
        }
        return !git && proxy::is_reading(query.request) && query.request.body_size == 0
                   ? answer_http(m_shared, m_server, query)
                   : pass_on(query, body);
    }

    http::Task<Reply> answer_git(Query& query, proxy::RequestBody& body, proxy::GitRequest request) {
        co_await proxy::load_body(m_server, query, body);
        Reply reply;
        const std::function<void()> fetch = [&] {
            reply = m_shared.git.answer(m_responder->git, query, request);
        };
        co_await m_server.offload(fetch);
        co_return reply;
    }

    http::Task<Reply> answer_lfs(Query& query, proxy::RequestBody& body) {
        co_await proxy::load_body(m_server, query, body);
        const proxy::LfsBatch batch(query);
        const auto request = transfer::outgoing(query);
        Reply reply;
        if (batch.is_download) {
            reply = co_await transfer::relink_batch(*m_shared.upstream, m_shared.links, query, batch);
        } else {
            reply = co_await transfer::relay(*m_shared.upstream, request, "method");
        }
        co_return reply;
    }

    /// The answer to such a request is often a token, and repeating it would not repeat its effect.
    http::Task<Reply> pass_on(const Query& query, proxy::RequestBody& body) {
        if (!proxy::is_routine_probe(query.route.url)) {
            m_shared.ledger.omit(
                {fmt::format("{} {}", query.request.method, address::redacted(query.route.url)),
                 "only downloads are recorded, so a replay will miss it", true});
        }
        const auto request = transfer::outgoing(query, body);
        auto reply = co_await transfer::relay(*m_shared.upstream, request, "method");
        co_return reply;
    }

    Shared& m_shared;
    http::Server& m_server;
    std::shared_ptr<proxy::Responder> m_responder;
    std::shared_ptr<proxy::Answerer> m_pages;
};

} // namespace

Recording::Recording(store::Store& store) : m_shared(std::make_unique<Shared>(store, settings_of_user())) {}

Recording::~Recording() = default;

std::shared_ptr<proxy::Answerer> Recording::make_answerer(http::Server& server,
                                                          std::shared_ptr<proxy::Responder> responder) {
    return std::make_shared<RecordingAnswerer>(*m_shared, server, std::move(responder));
}

void Recording::finish_downloads(const std::function<bool()>& keep_waiting) {
    using namespace std::chrono_literals;
    using Clock = std::chrono::steady_clock;
    auto& ledger = m_shared->ledger;
    auto progress = ledger.progress();
    for (auto moved = Clock::now();
         !ledger.wait_for_downloads(500ms) && Clock::now() - moved < 15s && keep_waiting();) {
        moved = std::exchange(progress, ledger.progress()) != ledger.progress() ? Clock::now() : moved;
    }
}

void Recording::stop_fetching() {
    m_shared->git.stop();
}

void Recording::finish(snapshot::Snapshot& snapshot, util::Progress& progress) {
    auto& ledger = m_shared->ledger;
    snapshot.repositories = m_shared->git.finish(m_shared->insertion, progress);
    snapshot.files = ledger.finish();
    snapshot.omissions = ledger.omissions();
    for (const auto& file : snapshot.files) {
        m_shared->insertion.add_blob(ledger.path_of(file), file.sha256);
    }
}

std::vector<store::Clash> Recording::commit(const snapshot::Snapshot& snapshot) {
    return m_shared->insertion.commit({{snapshot.name, &snapshot}}, store::OnPinnedClash::replace);
}

} // namespace mirror::record
