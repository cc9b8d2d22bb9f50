#include "mirror/net/tls/soundness.hpp"

#include "mirror/net/tls/openssl.hpp"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

namespace mirror::tls {
namespace {

std::optional<std::string> pair_damage(const std::string& certificates_pem, const std::string& key_pem) {
    const auto no_passphrase = [](char*, int, int, void*) { return -1; };
    const auto certificates = reading_bio(certificates_pem);
    const Certificate certificate(PEM_read_bio_X509(certificates.get(), nullptr, no_passphrase, nullptr));
    const Certificate above(PEM_read_bio_X509(certificates.get(), nullptr, no_passphrase, nullptr));
    const Key key(PEM_read_bio_PrivateKey(reading_bio(key_pem).get(), nullptr, no_passphrase, nullptr));
    if (!certificate || X509_check_ca(certificate.get()) == 0) {
        return "it has no certificate of an authority";
    }
    if (!key || X509_check_private_key(certificate.get(), key.get()) != 1) {
        return "it has no key that fits its certificate";
    }
    const util::Handle<EVP_PKEY_CTX, EVP_PKEY_CTX_free> context(EVP_PKEY_CTX_new(key.get(), nullptr));
    require(context != nullptr, "check a key");
    if (EVP_PKEY_check(context.get()) == 0) {
        return "the halves of its key do not match";
    }
    if (X509_verify(certificate.get(), X509_get0_pubkey((above ? above : certificate).get())) != 1) {
        return "its certificate does not match its signature";
    }
    return std::nullopt;
}

} // namespace

std::optional<std::string> authority_damage(const util::Path& certificate_file, const util::Path& key_file) {
    for (const auto& file : {certificate_file, key_file}) {
        if (!fs::exists(file) || fs::is_empty(file)) {
            return file.filename().string() + " is missing or empty";
        }
    }
    auto damage = pair_damage(util::read_file(certificate_file), util::read_file(key_file));
    ERR_clear_error();
    return damage;
}

} // namespace mirror::tls
