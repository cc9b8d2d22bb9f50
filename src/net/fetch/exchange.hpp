#pragma once

#include "mirror/net/fetch/client.hpp"
#include "mirror/net/http/stream.hpp"

namespace mirror::fetch {

/// One request on one new connection.
struct Exchange {
    Request request;
    std::optional<util::Url> proxy;
    std::function<util::Sink(const http::Response&)> on_response;
};

/// Connects to the proxy if there is one, and otherwise to the site.
http::Task<> connect(http::Stream& stream, const Request& request, const std::optional<util::Url>& proxy);
/// Asks the proxy at the other end of `stream` to pass bytes to the site.
http::Task<> open_tunnel(http::Stream& stream, const util::Url& url, const util::Url& proxy);
/// The request as it is sent on such a connection.
std::string serialize(const Request& request, const std::optional<util::Url>& proxy);

/// Runs the exchange on this thread.
void perform(const Exchange& exchange, tls::Trust& trust, const std::stop_token& stop);

} // namespace mirror::fetch
