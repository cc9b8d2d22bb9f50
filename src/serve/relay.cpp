#include "mirror/serve/relay.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/net/policy/freshness.hpp"
#include "mirror/net/policy/storage.hpp"

#include <fmt/core.h>

namespace mirror::serve {
namespace {

class RelayedBody : public StreamedBody {
public:
    explicit RelayedBody(std::unique_ptr<upstream::Response> answer) : m_answer(std::move(answer)) {}

    std::optional<std::uint64_t> length() const override { return m_answer->head.body_size; }

    http::Task<> send(http::BodyWriter& writer) override {
        for (bool more = true; more;) {
            const auto piece = co_await m_answer->read();
            more = !piece.empty();
            co_await writer.send(piece);
        }
    }

private:
    std::unique_ptr<upstream::Response> m_answer;
};

} // namespace

upstream::Request outgoing(const Query& query) {
    upstream::Request request = {query.request.method, query.route.url,
                                 policy::end_to_end(query.request.headers)};
    if (!query.body.empty()) {
        request.body = query.body;
        request.headers.remove("Content-Encoding");
    }
    return request;
}

Reply relayed(std::unique_ptr<upstream::Response> answer, std::string_view why) {
    const auto& head = answer->head;
    Reply reply = {Outcome::relayed, {head.status, head.reason, policy::end_to_end(head.headers)}, {}};
    reply.cache_status = fmt::format("fwd={}; fwd-status={}", why, head.status);
    reply.body = std::make_unique<RelayedBody>(std::move(answer));
    return reply;
}

http::Task<Reply> relay(upstream::Client& client, upstream::Request request, const char* why) {
    auto answer = co_await client.send(request);
    co_return relayed(std::move(answer), why);
}

Reply failure_reply(const Query& query, const upstream::Failure& failure) {
    auto reply = text_reply(failure.status == 403 ? Outcome::refused : Outcome::error, failure.status,
                            fmt::format("mirror: cannot get {}: {}\n", address::redacted(query.route.url),
                                        util::describe(failure)));
    reply.cache_status = "fwd=miss; detail=failed";
    reply.problem = failure.what();
    reply.upstream_failure = reply.outcome == Outcome::error ? reply.problem : "";
    return reply;
}

std::string upstream_failure_of(const Reply& reply) {
    const bool is_upstreams = reply.outcome == Outcome::relayed || reply.outcome == Outcome::miss;
    return is_upstreams && policy::is_upstream_failure(reply.response) ? answered_with(reply.response.status)
                                                                       : reply.upstream_failure;
}

std::string answered_with(int status) {
    return fmt::format("asking upstream: it answered {}", status);
}

} // namespace mirror::serve
