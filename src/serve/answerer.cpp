#include "mirror/serve/answerer.hpp"

namespace mirror::serve {
namespace {

class OfflineAnswerer : public Answerer {
public:
    OfflineAnswerer(http::Server& server, std::shared_ptr<Responder> responder)
        : m_server(server), m_responder(std::move(responder)) {}

    http::Task<Reply> answer(Query& query, RequestBody& body) override {
        co_await load_body(m_server, query, body);
        Reply reply;
        const std::function<void()> decide = [&] { reply = m_responder->answer(query); };
        co_await m_server.offload(decide);
        co_return reply;
    }

private:
    http::Server& m_server;
    std::shared_ptr<Responder> m_responder;
};

} // namespace

http::Task<> Answerer::open_tunnel(const util::Url& site, const std::string& /*via*/, http::End& /*end*/) {
    throw http::BadMessage(403,
                           site.host + " is never decrypted here, and an offline mirror opens no connection");
}

std::shared_ptr<Answerer> make_offline_answerer(http::Server& server, std::shared_ptr<Responder> responder) {
    return std::make_shared<OfflineAnswerer>(server, std::move(responder));
}

http::Task<> load_body(http::Server& server, Query& query, RequestBody& body) {
    query.body = co_await body.read_whole();
    if (!query.body.empty() && query.request.headers.has("Content-Encoding")) {
        const std::function<void()> decode = [&] {
            query.body = decode_request_body(query.request, std::move(query.body));
        };
        co_await server.offload(decode);
    }
}

} // namespace mirror::serve
