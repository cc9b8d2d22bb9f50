#pragma once

#include "mirror/net/upstream/fetch.hpp"

namespace mirror::upstream {

/// Throws an Error for any status but 2xx, with a remedy for whoever runs the command.
void require_success(const Response& response, const FetchOptions& options);

} // namespace mirror::upstream
