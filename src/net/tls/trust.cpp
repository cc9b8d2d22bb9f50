#include "mirror/net/tls/trust.hpp"

#include "mirror/net/tls/certificates.hpp"
#include "mirror/util/error.hpp"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>

#include <utility>

namespace mirror::tls {

Trust::Trust(util::Environment environment, util::Path extra_file)
    : m_environment(std::move(environment)), m_extra_file(std::move(extra_file)) {}

void Trust::load() {
    auto context = make_context(TLS_client_method());
    SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);

    util::Strings loaded;
    for (const auto& file : system_root_files()) {
        if (SSL_CTX_load_verify_file(context.get(), file.c_str()) == 1) {
            loaded.push_back(file);
            break;
        }
    }
    for (const auto* variable : {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"}) {
        const auto file = m_environment.get(variable);
        if (file.empty() || util::has(loaded, file)) {
            continue;
        }
        if (SSL_CTX_load_verify_file(context.get(), file.c_str()) != 1) {
            throw util::Error(fmt::format("{} names {}, which holds no readable certificate", variable, file),
                              "Point it at a PEM file, or unset it.", util::Error::Kind::local);
        }
        loaded.push_back(file);
    }
    if (!m_extra_file.empty() && SSL_CTX_load_verify_file(context.get(), m_extra_file.c_str()) != 1) {
        throw util::Error(
            fmt::format("the CA bundle {} holds no readable certificate", m_extra_file.string()),
            "Name a PEM file.", util::Error::Kind::local);
    }
    if (const auto folder = m_environment.get("SSL_CERT_DIR"); !folder.empty()) {
        require(SSL_CTX_load_verify_dir(context.get(), folder.c_str()) == 1, "use SSL_CERT_DIR");
    }
    ERR_clear_error();
    m_context = std::move(context);
}

Session Trust::session_for(const std::string& host) {
    const std::scoped_lock lock(m_mutex);
    if (!m_context) {
        load();
    }
    Session session(SSL_new(m_context.get()));
    require(session != nullptr, "set up TLS");
    if (is_ip_address(host)) {
        require(X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session.get()), host.c_str()) == 1,
                "set up TLS");
    } else {
        require(SSL_set1_host(session.get(), host.c_str()) == 1 &&
                    SSL_set_tlsext_host_name(session.get(), host.c_str()) == 1,
                "set up TLS");
    }
    return session;
}

} // namespace mirror::tls
