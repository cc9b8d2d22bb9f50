#pragma once

#include "mirror/net/tls/openssl.hpp"
#include "mirror/util/file.hpp"

#include <map>
#include <mutex>
#include <vector>

namespace mirror::tls {

/// The certificate authority that lets the daemon answer for any host. Safe to use from several threads.
class Authority {
public:
    /// Writes a new authority into `folder`: ca.pem, and ca.key with mode 0600.
    static void generate(const util::Path& folder);

    /// An intermediate authority's certificate is followed in its file by those above it.
    Authority(const util::Path& certificate_file, const util::Path& key_file);

    /// The certificate for clients to trust, in DER: the last in the file.
    const std::string& certificate() const { return m_der; }

    /// True if `session_for` will not have to make a certificate first.
    bool knows(const std::string& host);

    /// A server session that presents a certificate for `host`, a name or an IP address.
    Session session_for(const std::string& host);

private:
    std::string m_der;
    std::vector<Certificate> m_chain;
    Key m_key;
    Key m_leaf_key;
    Context m_context;
    std::mutex m_mutex;
    std::map<std::string, Certificate> m_leaves;
};

/// What is wrong with an authority's files, including damage that would show only in a client's handshake.
/// Throws if one is there but cannot be read.
std::optional<std::string> authority_damage(const util::Path& certificate_file, const util::Path& key_file);

} // namespace mirror::tls
