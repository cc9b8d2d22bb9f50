#pragma once

#include "mirror/proxy/reply.hpp"

namespace mirror::proxy {

/// Answers Git LFS's batch API with links to held files. Nothing if the request is not for that API.
std::optional<Reply> answer_lfs_batch(const Query& query, store::Store& store, const store::Scope& scope);

} // namespace mirror::proxy
