#include "gateway.hpp"

#include "mirror/git/protocol.hpp"
#include "mirror/net/policy/storage.hpp"
#include "mirror/serve/relay.hpp"

#include <fmt/core.h>

namespace mirror::cache {
namespace {

/// `git ls-remote` cannot ask for just these, and a forge may have a hundred thousand other refs.
void ask_only_for_mirrored_refs(std::string& body) {
    constexpr std::string_view k_ending = git::k_flush;
    if (util::contains(body, "command=ls-refs") && !util::contains(body, "ref-prefix ") &&
        body.ends_with(k_ending)) {
        for (const auto* prefix : {"HEAD", "refs/heads/", "refs/tags/"}) {
            body.insert(body.size() - k_ending.size(), git::pkt_line(fmt::format("ref-prefix {}\n", prefix)));
        }
    }
}

class Gateway : public serve::Answerer {
public:
    Gateway(http::Server& server, Mirrors& mirrors) : m_server(server), m_mirrors(mirrors) {}

    http::Task<serve::Reply> answer(serve::Query& query, serve::RequestBody& body) override {
        const auto target = query.route.url.target();
        const auto ticket = util::cut(std::string_view(target).substr(1), "/");
        const auto scheme = util::cut(ticket.after, "/");
        const auto url = util::Url::parse_http(fmt::format("{}://{}", scheme.before, scheme.after));
        const auto round = m_mirrors.find_refresh(ticket.before);
        if (!round || !url) {
            throw http::BadMessage(403, "this port is for the daemon's own use");
        }
        co_await serve::load_body(m_server, query, body);
        ask_only_for_mirrored_refs(query.body);
        query.route.url = *url;
        auto request = serve::outgoing(query);
        request.first_byte_timeout = request.body ? std::optional(serve::k_git_timeout) : std::nullopt;

        request.on_interim = [round] { round->note_activity(); };

        serve::Reply reply;
        try {
            auto answer = co_await round->request.client->send(request);
            round->note_activity();
            const auto next = policy::redirect_target(answer->response, *url);
            if (next && url->is_https() && !next->is_https()) {
                throw upstream::Failure(502, "following a redirect: it leads from https to http");
            }
            reply = serve::relayed(std::move(answer), "miss", [round] { round->note_activity(); });
            if (next) {
                reply.response.headers.set("Location", fmt::format("/{}/{}/{}{}", round->ticket, next->scheme,
                                                                   next->authority(), next->target()));
            }
        } catch (const upstream::Failure& failure) {
            reply = serve::failure_reply(query, failure);
        }
        // An offline parent's miss says nothing of upstream.
        round->note_status(reply.response.headers.has("Mirror-Miss") ? 502 : reply.response.status);
        co_return reply;
    }

private:
    http::Server& m_server;
    Mirrors& m_mirrors;
};

} // namespace

std::shared_ptr<serve::Answerer> make_gateway(http::Server& server, Mirrors& mirrors) {
    return std::make_shared<Gateway>(server, mirrors);
}

} // namespace mirror::cache
