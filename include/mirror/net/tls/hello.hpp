#pragma once

#include <string>
#include <string_view>

namespace mirror::tls {

/// True if these bytes start a TLS connection.
bool starts_handshake(std::string_view bytes);

/// How many bytes the first record takes, as far as `start` shows it.
std::size_t first_record_size(std::string_view start);

/// The host that a ClientHello asks for; empty if it names none. OpenSSL tells only once it is committed to
/// the handshake, which is too late for a host that must not be decrypted.
std::string server_name_in(std::string_view record);

} // namespace mirror::tls
