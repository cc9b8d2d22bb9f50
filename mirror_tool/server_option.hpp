#pragma once

#include "mirror/util/url.hpp"

namespace mirror::tool {

/// The value of --server. Throws a usage Error unless it can be a daemon's address.
util::Url parse_server(const std::string& text);

/// One of a daemon's pages. It goes through no proxy, since the shell's own would not know the daemon.
std::string read_page(const util::Url& url, std::size_t limit = 256UL << 20U);

} // namespace mirror::tool
