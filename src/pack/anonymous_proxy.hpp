#pragma once

#include "mirror/net/upstream/loopback_proxy.hpp"
#include "mirror/util/progress.hpp"

namespace mirror::pack {

/// Holds the programs that fetch for an anonymous manifest to its rules: no logins, and only public
/// addresses.
class AnonymousProxy {
public:
    /// `home` is an empty folder. Why a site was not reached goes to `progress`, since those programs do not
    /// say.
    AnonymousProxy(std::shared_ptr<upstream::Client> client, util::Path home, util::Progress& progress);

    /// Leads through the proxy, and has the user's trusted roots but none of their logins or settings.
    util::Environment environment() const;

private:
    util::Path m_home;
    http::Server m_server;
    upstream::LoopbackProxy m_proxy{m_server};
    upstream::LoopbackProxy::Ticket m_ticket;
};

} // namespace mirror::pack
