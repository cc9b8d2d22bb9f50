#include "mirror/net/tls/openssl.hpp"

#include "mirror/util/error.hpp"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>

namespace mirror::tls {

void require(bool succeeded, std::string_view action) {
    if (!succeeded) {
        const char* reason = ERR_reason_error_string(ERR_peek_last_error());
        ERR_clear_error();
        throw util::Error(
            fmt::format("cannot {}: {}", action, reason != nullptr ? reason : "OpenSSL refuses it"));
    }
}

Bio reading_bio(std::string_view bytes) {
    Bio bio(BIO_new_mem_buf(bytes.empty() ? "" : bytes.data(), static_cast<int>(bytes.size())));
    require(bio != nullptr, "make a buffer");
    return bio;
}

Bio writing_bio() {
    Bio bio(BIO_new(BIO_s_mem()));
    require(bio != nullptr, "make a buffer");
    return bio;
}

std::string written_to(const Bio& bio) {
    char* data = nullptr;
    const auto size = BIO_get_mem_data(bio.get(), &data);
    return {data, static_cast<std::size_t>(size)};
}

Context make_context(const SSL_METHOD* method) {
    Context context(SSL_CTX_new(method));
    require(context && SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION) == 1, "set up TLS");
    return context;
}

bool is_ip_address(const std::string& host) {
    return util::Handle<ASN1_OCTET_STRING, ASN1_OCTET_STRING_free>(a2i_IPADDRESS(host.c_str())) != nullptr;
}

} // namespace mirror::tls
