#pragma once

#include <string>
#include <string_view>

// Internal addresses, which other people's requests and manifests must not make this machine contact.

namespace mirror::address {

/// True for loopback, link-local, private and other IP addresses that are not on the internet.
bool is_internal_address(std::string_view address);

/// True for localhost, and for literal loopback, link-local, unspecified and cloud metadata addresses, which
/// lead to this machine's own services. It looks up no name.
bool is_local_host(const std::string& host);

/// `host` in dotted form if a resolver would take it for an IPv4 address, as it does 127.1 and 0x7f000001.
std::string in_plain_notation(const std::string& host);

/// True for localhost and for literal internal addresses. It looks up no name.
bool is_internal_host(const std::string& host);

} // namespace mirror::address
