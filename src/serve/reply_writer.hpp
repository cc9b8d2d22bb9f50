#pragma once

#include "mirror/serve/session.hpp"

namespace mirror::serve {

/// One request on its way from parsing to the log.
struct Exchange {
    ReplyTable::Clock::time_point start = ReplyTable::Clock::now();
    std::optional<Traffic::Request> counted;
    http::Request request;
    std::optional<Route> route;
    Reply reply;
};

/// Sends one connection's replies, and logs them.
class ReplyWriter {
public:
    ReplyWriter(const Services& services, http::Stream& stream, const std::string& client)
        : m_services(services), m_stream(stream), m_client(client) {}

    /// False if the connection must end. The reply's headers must be finished.
    http::Task<bool> respond(Exchange& exchange);
    http::Task<> send_ready(const Exchange& exchange, const ReadyReply& reply);
    /// Turns a connection away when overloaded: replies without reading a request, and closes.
    void dismiss(Reply reply);
    void log(const Exchange& exchange, std::uint64_t bytes, bool complete) const;

private:
    const Services& m_services;
    http::Stream& m_stream;
    const std::string& m_client;
};

} // namespace mirror::serve
