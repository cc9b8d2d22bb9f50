#pragma once

#include "mirror/util/url.hpp"

namespace mirror::tool {

/// The value of --server. Throws a usage Error unless it can be a daemon's address.
util::Url parse_server(const std::string& text);

} // namespace mirror::tool
