#pragma once

#include "mirror/net/tls/openssl.hpp"
#include "mirror/util/environment.hpp"

#include <mutex>

namespace mirror::tls {

/// The roots that upstream servers are checked against: the system's, and those in SSL_CERT_FILE,
/// CURL_CA_BUNDLE, REQUESTS_CA_BUNDLE and SSL_CERT_DIR. Safe to use from several threads.
class Trust {
public:
    /// `extra_file` has more roots.
    explicit Trust(util::Environment environment, util::Path extra_file = {});

    /// A client session that accepts only a valid certificate for `host`.
    Session session_for(const std::string& host);

private:
    void load();

    util::Environment m_environment;
    util::Path m_extra_file;
    std::mutex m_mutex;
    Context m_context; ///< Made on first use, because parsing the roots is slow.
};

} // namespace mirror::tls
