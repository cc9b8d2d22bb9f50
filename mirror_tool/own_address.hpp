#pragma once

#include <string>

namespace mirror::tool {

/// The address at which other machines most likely reach this one; loopback's if it has no other. It sends
/// no packet.
std::string own_address(bool may_be_ipv6);

} // namespace mirror::tool
