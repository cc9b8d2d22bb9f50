#pragma once

#include "mirror/http/server.hpp"
#include "shared.hpp"

namespace mirror::record {

/// Answers a GET or a HEAD from the whole of its URL's content, which is fetched once and recorded.
http::Task<proxy::Reply> answer_http(Shared& shared, http::Server& server, const proxy::Query& query);

} // namespace mirror::record
