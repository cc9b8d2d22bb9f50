#pragma once

#include "mirror/net/http/server.hpp"
#include "mirror/net/http/splice.hpp"
#include "mirror/serve/request_body.hpp"
#include "mirror/serve/responder.hpp"

namespace mirror::serve {

/// Decides the replies of a daemon in one mode. It is called on I/O threads.
class Answerer {
public:
    virtual ~Answerer() = default;

    /// The query comes without its body.
    virtual http::Task<Reply> answer(Query& query, RequestBody& body) = 0;
    /// Connects `end` to a site whose traffic is not to be read. Throws BadMessage if it cannot.
    virtual http::Task<> open_tunnel(const util::Url& site, const std::string& via, http::End& end);
};

/// Answers from the store alone.
std::shared_ptr<Answerer> make_offline_answerer(http::Server& server, std::shared_ptr<Responder> responder);

/// Puts the whole body into the query, decoded.
http::Task<> load_body(http::Server& server, Query& query, RequestBody& body);

} // namespace mirror::serve
