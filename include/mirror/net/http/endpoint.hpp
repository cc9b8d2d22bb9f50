#pragma once

#include "mirror/net/http/asio.hpp"

#include <optional>
#include <string>
#include <string_view>

namespace mirror::http {

/// ADDRESS:PORT, with brackets round an IPv6 address.
std::string to_string(const Endpoint& endpoint);
/// The reverse, which also takes "localhost".
std::optional<Endpoint> parse_endpoint(std::string_view text);

} // namespace mirror::http
