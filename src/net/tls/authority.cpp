#include "mirror/net/tls/authority.hpp"

#include "mirror/net/tls/certificates.hpp"
#include "mirror/net/tls/openssl.hpp"
#include "mirror/util/digest.hpp"
#include "mirror/util/error.hpp"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <utility>
#include <vector>

namespace mirror::tls {
namespace {

constexpr std::size_t k_most_cached_leaves = 4096;
// Boards without a clock boot into 1970. The end is the last moment that the oldest time format can hold.
constexpr const char* k_not_before = "700101000000Z";
constexpr const char* k_not_after = "491231235959Z";

struct Profile {
    std::string common_name;
    std::vector<std::pair<int, std::string>> extensions;
};

Key generate_key() {
    Key key(EVP_EC_gen("P-256"));
    require(key != nullptr, "generate a key");
    return key;
}

bool add_name(X509_NAME* name, const char* field, const std::string& value) {
    return X509_NAME_add_entry_by_txt(name, field, MBSTRING_UTF8,
                                      reinterpret_cast<const unsigned char*>(value.c_str()), -1, -1, 0) == 1;
}

/// With no `issuer`, the certificate signs itself.
Certificate issue(const Profile& profile, EVP_PKEY* subject_key, X509* issuer, EVP_PKEY* issuer_key) {
    constexpr std::string_view k_action = "issue a certificate";
    Certificate result(X509_new());
    X509* certificate = result.get();
    require(certificate != nullptr, k_action);
    issuer = issuer != nullptr ? issuer : certificate;

    const auto serial = *util::parse_number(util::random_hex(8), 16) | 1U;
    X509_NAME* subject = X509_get_subject_name(certificate);
    require(
        X509_set_version(certificate, X509_VERSION_3) == 1 &&
            ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial) == 1 &&
            ASN1_TIME_set_string(X509_getm_notBefore(certificate), k_not_before) == 1 &&
            ASN1_TIME_set_string(X509_getm_notAfter(certificate), k_not_after) == 1 &&
            add_name(subject, "O", "mirror") &&
            (profile.common_name.size() > ub_common_name || add_name(subject, "CN", profile.common_name)) &&
            X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) == 1 &&
            X509_set_pubkey(certificate, subject_key) == 1,
        k_action);

    X509V3_CTX context{};
    X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
    for (const auto& [id, value] : profile.extensions) {
        const util::Handle<X509_EXTENSION, X509_EXTENSION_free> extension(
            X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str()));
        require(extension && X509_add_ext(certificate, extension.get(), -1) == 1, k_action);
    }
    require(X509_sign(certificate, issuer_key,
                      EVP_PKEY_is_a(issuer_key, "ED25519") == 1 ? nullptr : EVP_sha256()) > 0,
            k_action);
    return result;
}

Profile leaf_profile(const std::string& host) {
    return {host,
            {{NID_basic_constraints, "critical,CA:FALSE"},
             {NID_key_usage, "critical,digitalSignature"},
             {NID_ext_key_usage, "serverAuth"},
             {NID_subject_key_identifier, "hash"},
             {NID_authority_key_identifier, "keyid"},
             {NID_subject_alt_name, (is_ip_address(host) ? "IP:" : "DNS:") + host}}};
}

/// The larger curves cost ten times as much, and the certificates are only P-256. So a client that would
/// rather have one of them, but also offers P-256, is asked for that.
int choose_curve(SSL* session, int* /*alert*/, void* /*argument*/) {
    constexpr int k_p256 = 23;
    constexpr int k_p384 = 24;
    constexpr int k_p521 = 25;
    const unsigned char* list = nullptr;
    std::size_t size = 0;
    SSL_client_hello_get0_ext(session, TLSEXT_TYPE_supported_groups, &list, &size);
    std::vector<int> offered;
    for (std::size_t i = 2; i + 1 < size; i += 2) { // After the list's own length.
        offered.push_back(list[i] * 256 + list[i + 1]);
    }
    if (std::ranges::find(offered, k_p256) != offered.end() &&
        (offered[0] == k_p384 || offered[0] == k_p521)) {
        SSL_set1_groups_list(session, "P-256");
    }
    return SSL_CLIENT_HELLO_SUCCESS;
}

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

void Authority::generate(const util::Path& folder) {
    // The random part keeps two stores' authorities apart in a client that trusts both.
    const Profile profile = {"mirror CA " + util::random_hex(4),
                             {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                              {NID_key_usage, "critical,keyCertSign,cRLSign"},
                              {NID_subject_key_identifier, "hash"}}};
    const auto key = generate_key();
    const auto key_pem = writing_bio();
    const auto certificate_pem = writing_bio();
    require(PEM_write_bio_PrivateKey(key_pem.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) == 1 &&
                PEM_write_bio_X509(certificate_pem.get(),
                                   issue(profile, key.get(), nullptr, key.get()).get()) == 1,
            "encode the certificate authority");
    util::write_file(folder / "ca.key", written_to(key_pem), 0600);
    util::write_file(folder / "ca.pem", written_to(certificate_pem));
}

Authority::Authority(const util::Path& certificate_file, const util::Path& key_file)
    : m_leaf_key(generate_key()), m_context(make_context(TLS_server_method())) {
    const auto chain = certificates_in(util::read_file(certificate_file));
    const auto key_pem = util::read_file(key_file);
    const auto no_passphrase = [](char*, int, int, void*) { return -1; }; // Or OpenSSL would prompt.
    m_key.reset(PEM_read_bio_PrivateKey(reading_bio(key_pem).get(), nullptr, no_passphrase, nullptr));
    for (const auto& der : chain) {
        const auto* bytes = reinterpret_cast<const unsigned char*>(der.data());
        m_chain.emplace_back(d2i_X509(nullptr, &bytes, static_cast<long>(der.size())));
    }
    const bool is_pair =
        !m_chain.empty() && m_chain[0] && m_key && X509_check_private_key(m_chain[0].get(), m_key.get()) == 1;
    ERR_clear_error();
    if (!is_pair || X509_check_ca(m_chain[0].get()) == 0) {
        throw util::Error(
            certificate_file.string() +
                (is_pair ? " is not the certificate of an authority"
                         : " and " + key_file.string() + " are not a certificate and its unencrypted key"),
            "Give a CA's PEM files. For the store's own, `mirror ca --rotate` makes new ones.");
    }
    m_der = chain.back();
    SSL_CTX_set_client_hello_cb(m_context.get(), choose_curve, nullptr);
    // The cheapest first, unless the client shows that it has no AES in hardware.
    SSL_CTX_set_options(m_context.get(), SSL_OP_CIPHER_SERVER_PREFERENCE | SSL_OP_PRIORITIZE_CHACHA);
    require(SSL_CTX_set_ciphersuites(
                m_context.get(),
                "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256") == 1,
            "set up TLS");
    // In TLS 1.3 a ticket saves no round trip, and costs more than the P-256 signature that it spares.
    require(SSL_CTX_set_num_tickets(m_context.get(), 0) == 1, "set up TLS");
}

bool Authority::knows(const std::string& host) {
    const std::unique_lock lock(m_mutex, std::try_to_lock);
    return lock && m_leaves.contains(host);
}

Session Authority::session_for(const std::string& host) {
    const std::scoped_lock lock(m_mutex);
    if (m_leaves.size() >= k_most_cached_leaves) {
        m_leaves.clear();
    }
    auto& leaf = m_leaves[host];
    if (!leaf) {
        leaf = issue(leaf_profile(host), m_leaf_key.get(), m_chain[0].get(), m_key.get());
    }
    Session session(SSL_new(m_context.get()));
    require(session && SSL_use_cert_and_key(session.get(), leaf.get(), m_leaf_key.get(), nullptr, 1) == 1,
            "set up TLS");
    // Clients hold the last of the chain, and must be sent the rest.
    for (std::size_t i = 0; i + 1 < m_chain.size(); ++i) {
        require(SSL_add1_chain_cert(session.get(), m_chain[i].get()) == 1, "set up TLS");
    }
    return session;
}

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
