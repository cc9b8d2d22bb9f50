#pragma once

#include "mirror/fetch/client.hpp"

namespace mirror::fetch {

/// One request on one new connection.
struct Exchange {
    Request request;
    std::optional<util::Url> proxy;
    std::function<util::Sink(const http::Response&)> on_response;
};

/// Runs the exchange on this thread.
void perform(const Exchange& exchange, tls::Trust& trust, const std::stop_token& stop);

} // namespace mirror::fetch
