#pragma once

#include "mirror/net/upstream/loopback_proxy.hpp"
#include "mirror/util/progress.hpp"

#include <array>

namespace mirror::pack {

constexpr std::array k_proxy_variables = {"http_proxy", "https_proxy", "all_proxy",
                                          "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"};

/// `environment`, with `proxy` for every scheme.
util::Environment with_proxy(util::Environment environment, const std::string& proxy);

/// Sends child programs through one of the pack's clients, so that they get its guard and its parent proxy.
class ChildProxy {
public:
    ChildProxy(std::shared_ptr<upstream::Client> client, bool may_log_in, util::Progress& progress);

    std::string url() const { return m_ticket.proxy_url(); }

private:
    http::Server m_server;
    upstream::LoopbackProxy m_proxy{m_server};
    upstream::LoopbackProxy::Ticket m_ticket;
};

} // namespace mirror::pack
