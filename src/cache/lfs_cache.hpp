#pragma once

#include "context.hpp"

namespace mirror::cache {

/// Answers Git LFS's batch API with links that lead through the cache. Throws upstream::Failure.
http::Task<proxy::Reply> answer_lfs(Context& context, proxy::Query& query, proxy::RequestBody& body);

} // namespace mirror::cache
