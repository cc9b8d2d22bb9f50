#pragma once

#include "context.hpp"

namespace mirror::cache {

/// Answers a GET or a HEAD as a shared cache does. A failure upstream is a reply too.
http::Task<proxy::Reply> answer_http(Context& context, const proxy::Query& query);

} // namespace mirror::cache
