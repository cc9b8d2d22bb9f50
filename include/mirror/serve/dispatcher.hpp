#pragma once

#include "mirror/net/http/server.hpp"
#include "mirror/serve/hub_front.hpp"
#include "mirror/serve/mode.hpp"

namespace mirror::serve {

/// Finds the handler for a request, looks in what is held, and leaves the rest to the mode.
class Dispatcher {
public:
    Dispatcher(http::Server& server, std::shared_ptr<Handlers> handlers, std::unique_ptr<Mode> mode)
        : m_server(server), m_handlers(std::move(handlers)), m_mode(std::move(mode)) {}

    /// Call this on an I/O thread. `query.body` is not loaded yet.
    http::Task<Reply> answer(Query& query, RequestBody& body);
    /// Connects `end` to a site whose traffic is not decrypted. Throws BadMessage on failure.
    http::Task<> open_tunnel(const util::Url& site, const std::string& via, http::TunnelEnd& end);

private:
    std::optional<std::string> refusal_of(const Route& route) const;
    http::Task<Reply> route(Query& query, RequestBody& body);
    http::Task<Reply> page(Query& query, RequestBody& body);
    http::Task<Reply> git(Query& query, RequestBody& body, GitRequest request);
    http::Task<Reply> lfs_batch(Query& query, RequestBody& body);
    http::Task<Reply> download(Query& query, RequestBody& body);
    http::Task<Reply> file(const Query& query);
    http::Task<Reply> relay_request(const Query& query, RequestBody& body, bool is_push);

    http::Task<> load_body(Query& query, RequestBody& body);

    http::Server& m_server;
    std::shared_ptr<Handlers> m_handlers;
    std::unique_ptr<Mode> m_mode;
    AnswerFile m_answer_file = [this](const Query& query) { return file(query); };
    HubFront m_hubs{m_answer_file, m_handlers->rules};
};

} // namespace mirror::serve
