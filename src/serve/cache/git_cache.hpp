#pragma once

#include "context.hpp"

namespace mirror::cache {

/// Answers a git fetch from a mirror of the repository, which is made or refreshed first, or relays it.
/// Throws upstream::Failure.
http::Task<serve::Reply> answer_git(Context& context, serve::Query& query, serve::RequestBody& body,
                                    serve::GitRequest request);

} // namespace mirror::cache
