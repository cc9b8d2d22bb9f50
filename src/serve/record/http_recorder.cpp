#include "mirror/net/policy/storage.hpp"
#include "mirror/net/upstream/netrc.hpp"
#include "mirror/serve/download.hpp"
#include "mirror/serve/file_handler.hpp"
#include "mirror/serve/relay.hpp"
#include "recorders.hpp"

#include <fmt/core.h>

namespace mirror::record {
namespace {

using serve::Fill;
using serve::Fills;
using serve::Reply;
using Body = RecordedResponses::Body;

/// Records a finished download. A failed one leaves the recording incomplete, unless the command was reading
/// all of it and so saw the failure itself.
class RecordingSink : public serve::DownloadSink {
public:
    RecordingSink(RecordingState& state, RequestKey key, Body body, bool is_read_whole)
        : DownloadSink(state.responses.folder(), UINT64_MAX), m_responses(state.responses),
          m_activity(state.progress, key.url, 0), m_key(std::move(key)), m_body(body),
          m_is_read_whole(is_read_whole) {
        m_responses.begin_download();
    }

    ~RecordingSink() override {
        if (m_problem) {
            m_responses.omit({m_key.url, *m_problem, m_is_read_whole && !m_is_disk_at_fault});
        }
        m_responses.end_download();
    }

    void keep(const model::Response& response, const policy::TimedResponse& /*timed*/,
              store::NewBody body) override {
        m_responses.add(m_key, response, body.path, response.status == 200 ? m_body : Body::plain);
        if (m_body == Body::wrong) {
            m_responses.omit(
                {m_key.url, "upstream sent a web page or a message instead of the file, and so will a replay",
                 true});
        }
        if (policy::is_upstream_failure(response.status)) {
            m_responses.omit({m_key.url,
                              fmt::format("upstream answered {}, and so will a replay", response.status),
                              true});
        }
        m_problem.reset();
    }

    void note_disk_failure(const util::Error& error) override {
        m_problem = error.what();
        m_is_disk_at_fault = true;
    }

    void note_progress(std::uint64_t bytes, std::uint64_t total) override {
        m_responses.note_progress();
        m_activity.advance(bytes, total);
    }

    void note_broken(const upstream::Failure& failure) override {
        m_problem = m_is_disk_at_fault ? m_problem : failure.what();
    }

private:
    RecordedResponses& m_responses;
    util::Activity m_activity;
    RequestKey m_key;
    Body m_body;
    bool m_is_read_whole;
    std::optional<std::string> m_problem = "its download was not finished";
    bool m_is_disk_at_fault = false;
};

class Lookup {
public:
    Lookup(RecordingState& state, http::Server& server, const serve::Query& query)
        : m_state(state), m_server(server), m_query(query), m_request(for_upstream(query, state.netrc)),
          m_link(state.links.find(query.route.url)), m_key(query.route.url, m_request.headers) {
        if (m_link && m_link->credentials) {
            m_key.login = "that of its batch";
        } else if (state.anonymous_tokens.has(m_request.headers.get("Authorization"))) {
            m_key.login.clear();
        }
        // If upstream insists on an encoding, every client gets that one.
        m_key.headers.set("Accept-Encoding", "gzip, x-gzip, deflate, br, zstd");
    }

    http::Task<Reply> answer() {
        for (;;) {
            auto joined = m_state.fills.join(m_key.key(), m_key.headers);
            // Look only after joining, so that a download cannot finish unnoticed in between.
            if (const auto held = m_state.responses.find(m_key); held && held->is_recorded) {
                store::Content content = {util::FileSlice::open(m_state.responses.path_of(*held)), {}};
                co_return serve::file_reply(m_query.request, *held, std::move(content));
            }
            if (joined.lead) {
                auto reply = co_await lead(std::move(joined));
                co_return reply;
            }
            const auto stage = co_await joined.reader->wait_for_answer();
            const auto& head = joined.reader->head();
            if ((stage == Fill::Stage::streaming || stage == Fill::Stage::whole) &&
                head.suits(m_key.headers)) {
                auto response = head.response;
                auto reply = co_await from_fill(std::move(joined.reader), std::move(response));
                co_return reply;
            }
        }
    }

private:
    /// Asks for no encoding, so that the recorded bytes suit every client.
    static upstream::Request for_upstream(const serve::Query& query, std::string_view netrc) {
        auto request = serve::outgoing(query);
        request.headers.set("Accept-Encoding", "identity");
        if (const auto login = upstream::netrc_credentials(netrc, request.url.host);
            login && !request.headers.has("Authorization") && request.url.user_info.empty()) {
            request.headers.add("Authorization", http::basic_authorization(*login));
        }
        return request;
    }

    http::Task<Reply> lead(Fills::Joined joined) {
        auto origin = make_origin();
        m_state.responses.note_asked(m_key);
        serve::Fetched fetched;
        std::optional<upstream::Failure> failure;
        try {
            const http::Headers unconditional;
            fetched = co_await origin.fetch(unconditional);
        } catch (const upstream::Failure& caught) {
            failure = caught;
        }
        if (failure) {
            const std::function<void()> note = [&] {
                m_state.responses.add_failure(m_key, failure->status, util::describe(*failure));
            };
            co_await m_server.offload(note);
            co_return serve::failure_reply(m_query, *failure);
        }
        auto response = fetched.answer->head;
        if (response.headers.get("Content-Type").starts_with("text/event-stream")) {
            m_state.responses.omit({m_key.url, "a stream of events has no end to record", true});
            co_return serve::relayed(std::move(fetched.answer), "bypass");
        }
        response.headers = policy::end_to_end(response.headers); // With the cookies that are not recorded.
        auto variant = policy::variant_of(m_key.headers, fetched.timed.response.headers);
        auto sink = std::make_unique<RecordingSink>(m_state, m_key, body_of(fetched), is_read_whole());
        co_await serve::start_download(m_server, std::move(joined.lead), std::move(origin),
                                       std::move(fetched), std::move(variant), std::move(sink));
        auto reply = co_await from_fill(std::move(joined.reader), std::move(response));
        co_return reply;
    }

    serve::Origin make_origin() const {
        return {m_state.upstream, m_request, m_link, serve::Origin::Secrets::hide};
    }

    http::Task<Reply> from_fill(std::unique_ptr<Fill::Reader> reader, http::Response response) const {
        return serve::reply_from_fill(m_query.request, std::move(reader), std::move(response), make_origin());
    }

    Body body_of(const serve::Fetched& fetched) const {
        if (fetched.verdict != policy::Verdict::plausible) {
            return fetched.verdict == policy::Verdict::wrong ? Body::wrong : Body::doubtful;
        }
        return m_link ? Body::pinned : Body::plain;
    }

    bool is_read_whole() const {
        const auto& headers = m_query.request.headers;
        return m_query.request.method == "GET" && !headers.has("Range") && !headers.has("If-None-Match") &&
               !headers.has("If-Modified-Since");
    }

    RecordingState& m_state;
    http::Server& m_server;
    const serve::Query& m_query;
    upstream::Request m_request;
    std::optional<serve::LfsLink> m_link;
    RequestKey m_key;
};

} // namespace

http::Task<Reply> answer_http(RecordingState& state, http::Server& server, const serve::Query& query) {
    Lookup lookup(state, server, query);
    auto reply = co_await lookup.answer();
    reply.cache_status = reply.outcome == serve::Outcome::miss ? "fwd=uri-miss; stored" : reply.cache_status;
    co_return reply;
}

} // namespace mirror::record
