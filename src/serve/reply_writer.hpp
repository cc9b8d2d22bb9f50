#pragma once

#include "mirror/serve/session.hpp"

namespace mirror::serve {

/// One request on its way from parsing to the log.
struct Exchange {
    RecentReplies::Clock::time_point start = RecentReplies::Clock::now();
    std::optional<Traffic::Request> counted;
    http::Request request;
    std::optional<Route> route;
    Reply reply;
    /// Where the reply may be kept for a repeat, and under what; null if it may not.
    RecentReplies* recent = nullptr;
    std::string key;
    RecentReplies::StoreVersion moment;
};

/// Sends one connection's replies, and logs them.
class ReplyWriter {
public:
    ReplyWriter(const Services& services, http::Stream& stream, const std::string& client)
        : m_services(services), m_stream(stream), m_client(client) {}

    /// False if the connection must end.
    http::Task<bool> respond(Exchange& exchange);
    http::Task<> repeat(const Exchange& exchange, const RecentReplies::Sent& sent);
    /// For a connection that cannot be afforded: replies before any request, and closes.
    void dismiss(Reply reply);
    void log(const Exchange& exchange, std::uint64_t bytes, bool complete) const;

private:
    const Services& m_services;
    http::Stream& m_stream;
    const std::string& m_client;
};

} // namespace mirror::serve
