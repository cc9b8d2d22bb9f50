#pragma once

#include "context.hpp"

namespace mirror::cache {

/// Answers a git fetch from a mirror of the repository, which is made or refreshed first, or relays it.
/// Throws upstream::Failure.
http::Task<serve::Reply> answer_git(Context& context, const serve::Query& query, serve::RequestBody& body,
                                    serve::GitRequest request, serve::HeldRepository held);

} // namespace mirror::cache
