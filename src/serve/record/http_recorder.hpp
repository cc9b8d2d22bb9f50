#pragma once

#include "mirror/net/http/server.hpp"
#include "shared.hpp"

namespace mirror::record {

/// Answers a GET or a HEAD from the whole of its URL's content, which is fetched once and recorded.
http::Task<serve::Reply> answer_http(Shared& shared, http::Server& server, const serve::Query& query);

} // namespace mirror::record
