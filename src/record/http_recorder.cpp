#include "http_recorder.hpp"

#include "mirror/policy/storage.hpp"
#include "mirror/proxy/cached.hpp"
#include "mirror/transfer/download.hpp"
#include "mirror/transfer/relay.hpp"

#include <fmt/core.h>

namespace mirror::record {
namespace {

using proxy::Fill;
using proxy::Fills;
using proxy::Reply;

/// Whatever keeps the download from the ledger leaves the recording incomplete, and says so.
class LedgerKeeper : public transfer::Keeper {
public:
    LedgerKeeper(Ledger& ledger, Asking asking, bool is_pinned)
        : Keeper(ledger.folder(), UINT64_MAX), m_ledger(ledger), m_asking(std::move(asking)),
          m_is_pinned(is_pinned) {
        m_ledger.begin_download();
    }

    ~LedgerKeeper() override {
        if (m_problem) {
            m_ledger.omit({m_asking.url, *m_problem, false});
        }
        m_ledger.end_download();
    }

    void keep(const transfer::Fetched& fetched, const store::Blob& body) override {
        const auto& response = fetched.dated.response;
        m_ledger.add(m_asking, response, body, fetched.is_secure, m_is_pinned && response.status == 200);
        if (policy::is_upstream_failure(response.status) || response.status == 429) {
            m_ledger.omit({m_asking.url,
                           fmt::format("upstream answered {}, and so will a replay", response.status), true});
        }
        m_problem.reset();
    }

    void note_unkept(const std::exception& error) override {
        m_problem = error.what();
        m_is_disk_at_fault = true;
    }

    void note_broken(const upstream::Failure& failure) override {
        m_problem = m_is_disk_at_fault ? m_problem : failure.what();
    }

private:
    Ledger& m_ledger;
    Asking m_asking;
    bool m_is_pinned;
    std::optional<std::string> m_problem = "its download was not finished";
    bool m_is_disk_at_fault = false;
};

class Lookup {
public:
    Lookup(Shared& shared, http::Server& server, const proxy::Query& query)
        : m_shared(shared), m_server(server), m_query(query), m_request(for_upstream(query, shared.netrc)),
          m_link(shared.links.find(query.route.url)), m_asking(query.route.url, m_request.headers) {
        m_asking.credentials |= m_link && m_link->credentials;
    }

    http::Task<Reply> answer() {
        for (;;) {
            auto joined =
                m_shared.fills.join(fmt::format("{} {}", m_asking.credentials, m_asking.key()), m_any_coding);
            // After joining, so that a download cannot end unseen in between.
            if (const auto held = m_shared.ledger.find(m_asking); held && held->replay) {
                co_return proxy::replayed_reply(m_query.request, *held,
                                                util::File::open(m_shared.ledger.path_of(*held)));
            }
            if (joined.lead) {
                auto reply = co_await lead(std::move(joined));
                co_return reply;
            }
            const auto stage = co_await joined.reader->wait_for_answer();
            if (stage == Fill::Stage::streaming || stage == Fill::Stage::whole) {
                auto response = joined.reader->head().dated.response;
                auto reply = co_await transfer::reply_from_fill(m_query.request, std::move(joined.reader),
                                                                std::move(response));
                co_return reply;
            }
        }
    }

private:
    /// With no encoding, so that the recorded bytes suit every client.
    static upstream::Request for_upstream(const proxy::Query& query, std::string_view netrc) {
        auto request = transfer::outgoing(query);
        request.headers.set("Accept-Encoding", "identity");
        if (const auto login = fetch::netrc_credentials(netrc, request.url.host);
            login && !request.headers.has("Authorization") && request.url.user_info.empty()) {
            request.headers.add("Authorization", "Basic " + util::to_base64(*login));
        }
        return request;
    }

    http::Task<Reply> lead(Fills::Joined joined) {
        transfer::Origin origin(m_shared.upstream, m_request, m_link);
        origin.hide_secrets();
        transfer::Fetched fetched;
        std::optional<upstream::Failure> failure;
        try {
            const http::Headers unconditional;
            fetched = co_await origin.fetch(unconditional);
        } catch (const upstream::Failure& caught) {
            failure = caught;
        }
        if (failure) {
            auto reply = co_await record_failure(*failure);
            co_return reply;
        }
        auto response = fetched.answer->response;
        if (response.headers.get("Content-Type").starts_with("text/event-stream")) {
            m_shared.ledger.omit({m_asking.url, "a stream of events has no end to record", true});
            co_return transfer::relayed(std::move(fetched.answer), "bypass");
        }
        response.headers = policy::end_to_end(response.headers); // With the cookies that are not recorded.
        auto variant = policy::variant_of({}, fetched.dated.response.headers);
        auto keeper = std::make_unique<LedgerKeeper>(m_shared.ledger, m_asking, m_link.has_value());
        co_await transfer::start_download(m_server, std::move(joined.lead), std::move(origin),
                                          std::move(fetched), std::move(variant), std::move(keeper));
        auto reply = co_await transfer::reply_from_fill(m_query.request, std::move(joined.reader),
                                                        std::move(response));
        co_return reply;
    }

    /// A command may go on to another host, and must then do the same in its replay.
    http::Task<Reply> record_failure(const upstream::Failure& failure) {
        auto reply = transfer::failure_reply(m_query, failure);
        const std::function<void()> note = [&] {
            m_shared.ledger.add_text(
                m_asking, failure.status,
                fmt::format("This could not be had when it was recorded: {}\n", failure.what()));
            m_shared.ledger.omit({m_asking.url, failure.what(), true});
        };
        co_await m_server.offload(note);
        co_return reply;
    }

    Shared& m_shared;
    http::Server& m_server;
    const proxy::Query& m_query;
    upstream::Request m_request;
    std::optional<transfer::Link> m_link;
    Asking m_asking;
    /// Whatever coding upstream insists on is every client's.
    const http::Headers m_any_coding = {{"Accept-Encoding", "gzip, x-gzip, deflate, br, zstd"}};
};

} // namespace

http::Task<Reply> answer_http(Shared& shared, http::Server& server, const proxy::Query& query) {
    Lookup lookup(shared, server, query);
    auto reply = co_await lookup.answer();
    reply.cache_status = reply.outcome == proxy::Outcome::miss ? "fwd=uri-miss; stored" : reply.cache_status;
    co_return reply;
}

} // namespace mirror::record
