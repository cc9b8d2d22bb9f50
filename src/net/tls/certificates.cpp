#include "mirror/net/tls/certificates.hpp"

#include "mirror/net/tls/openssl.hpp"
#include "mirror/util/digest.hpp"

#include <openssl/err.h>
#include <openssl/pem.h>

namespace mirror::tls {
namespace {

void free_bytes(unsigned char* bytes) {
    OPENSSL_free(bytes);
}

} // namespace

util::Strings certificates_in(std::string_view pem) {
    util::Strings certificates;
    const auto bio = reading_bio(pem);
    unsigned char* data = nullptr;
    long size = 0;
    while (PEM_bytes_read_bio(&data, &size, nullptr, PEM_STRING_X509, bio.get(), nullptr, nullptr) == 1) {
        const util::Handle<unsigned char, free_bytes> owner(data);
        certificates.emplace_back(data, data + size);
    }
    ERR_clear_error(); // The end of the text is reported as an error.
    return certificates;
}

std::string to_pem(std::string_view der) {
    const auto bio = writing_bio();
    require(PEM_write_bio(bio.get(), PEM_STRING_X509, "", reinterpret_cast<const unsigned char*>(der.data()),
                          static_cast<long>(der.size())) > 0,
            "encode a certificate");
    return written_to(bio);
}

std::string fingerprint(std::string_view der) {
    return util::sha256_hex(der);
}

const util::Strings& system_root_files() {
    static const util::Strings k_files = {"/etc/ssl/certs/ca-certificates.crt",
                                          "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
                                          "/etc/ssl/cert.pem"};
    return k_files;
}

} // namespace mirror::tls
