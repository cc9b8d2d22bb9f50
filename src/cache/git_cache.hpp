#pragma once

#include "context.hpp"

namespace mirror::cache {

/// Answers a git fetch from a mirror of the repository, which is made or refreshed first, or relays it.
/// Throws upstream::Failure.
http::Task<proxy::Reply> answer_git(Context& context, proxy::Query& query, proxy::RequestBody& body,
                                    proxy::GitRequest request);

} // namespace mirror::cache
