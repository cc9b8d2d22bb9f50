#pragma once

#include "mirror/net/tls/openssl.hpp"

#include <functional>
#include <optional>
#include <span>

namespace mirror::http {

/// TLS with no I/O of its own: it is fed what arrives, and appends what is to be sent to `outgoing`. So many
/// records can go in one write. Failures are NetworkErrors.
class TlsLayer : util::Immovable {
public:
    enum class Side { client, server };

    TlsLayer(tls::Session session, Side side);

    void feed(std::string_view ciphertext);

    /// False while it needs to be fed more.
    bool handshake(std::string& outgoing);
    /// Nothing while it needs to be fed more, and 0 after the peer's closing message.
    std::optional<std::size_t> decrypt(std::span<char> buffer, std::string& outgoing);
    void encrypt(std::string_view bytes, std::string& outgoing);
    void say_goodbye(std::string& outgoing);

private:
    /// What SSL_get_error makes of `call`, unless that is a failure.
    int attempt(std::string_view action, std::string& outgoing, const std::function<int()>& call);

    tls::Session m_session;
};

} // namespace mirror::http
