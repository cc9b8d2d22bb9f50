#pragma once

#include "child_proxy.hpp"
#include "mirror/git/remote.hpp"
#include "mirror/net/upstream/blocking_client.hpp"

#include <mutex>
#include <set>

namespace mirror::pack {

/// Keeps scanned entries from loopback and link-local addresses, except at the sites that the user chose.
/// Several threads may share one.
class ScannedAccess {
public:
    explicit ScannedAccess(util::Progress& progress);

    /// Opens the host and port of a URL that is from the user's own settings.
    void allow(const util::Url& url);
    /// The same for what rewrites lead to. One such as "https://" opens nothing, as the tree picks its host.
    void allow_targets(const util::Strings& prefixes);

    upstream::BlockingClient& client() { return m_client; }
    /// Throws if the remote's own address is refused, and has its redirects judged.
    void confine(git::Remote& remote);

private:
    upstream::Settings settings_for(util::Environment environment);

    util::Progress& m_progress;
    std::mutex m_mutex;
    /// Each is HOST:PORT.
    std::set<std::string> m_sites;
    upstream::BlockingClient m_client;
    /// By the proxy in git's own settings.
    std::map<std::optional<std::string>, ChildProxy> m_git_proxies;
};

} // namespace mirror::pack
