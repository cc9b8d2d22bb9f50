#pragma once

#include "context.hpp"

namespace mirror::cache {

/// Answers Git LFS's batch API with links that lead through the cache. Throws upstream::Failure.
http::Task<serve::Reply> answer_lfs(Context& context, serve::Query& query, serve::RequestBody& body);

} // namespace mirror::cache
