#pragma once

#include "mirror/util/handle.hpp"

#include <openssl/ssl.h>

#include <string>
#include <string_view>

namespace mirror::tls {

using Bio = util::Handle<BIO, BIO_free>;
using Certificate = util::Handle<X509, X509_free>;
using Context = util::Handle<SSL_CTX, SSL_CTX_free>;
using Key = util::Handle<EVP_PKEY, EVP_PKEY_free>;
/// One side of one connection, configured and ready for its handshake.
using Session = util::Handle<SSL, SSL_free>;

/// Unless `succeeded`, throws "cannot ACTION" with OpenSSL's reason.
void require(bool succeeded, std::string_view action);

/// Reads `bytes`, which must outlive it.
Bio reading_bio(std::string_view bytes);
Bio writing_bio();
std::string written_to(const Bio& bio);

/// A context for TLS 1.2 and newer.
Context make_context(const SSL_METHOD* method);

bool is_ip_address(const std::string& host);

} // namespace mirror::tls
