#pragma once

#include "mirror/tls/openssl.hpp"
#include "mirror/util/file.hpp"

#include <map>
#include <mutex>

namespace mirror::tls {

/// The certificate authority that lets the daemon answer for any host. Safe to use from several threads.
class Authority {
public:
    /// Writes a new authority into `folder`: ca.pem, and ca.key with mode 0600.
    static void generate(const util::Path& folder);

    explicit Authority(const util::Path& folder);

    /// The authority's own certificate, in DER.
    const std::string& certificate() const { return m_der; }

    /// A server session that presents a certificate for `host`, a name or an IP address.
    Session session_for(const std::string& host);

private:
    std::string m_der;
    Certificate m_certificate;
    Key m_key;
    Key m_leaf_key;
    Context m_context;
    std::mutex m_mutex;
    std::map<std::string, Certificate> m_leaves;
};

} // namespace mirror::tls
