#pragma once

#include "context.hpp"

namespace mirror::cache {

/// Fetches what is not held, and keeps it.
std::unique_ptr<serve::Mode> make_caching_mode(std::shared_ptr<Context> context);

} // namespace mirror::cache
