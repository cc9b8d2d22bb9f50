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
    ReplyWriter(const Services& services, http::Stream& stream, const std::string& client,
                const std::string& user)
        : m_services(services), m_stream(stream), m_client(client), m_user(user) {}

    /// False if the connection must end. The reply's headers must be finished.
    http::Task<bool> respond(Exchange& exchange);
    /// Returns a task for the rest only if the client does not take it all at once.
    std::optional<http::Task<>> send_ready(const http::Request& request, ReplyTable::Clock::time_point start,
                                           ReplyTable::Found reply);
    /// Turns a connection away when overloaded: replies without reading a request, and closes.
    void dismiss(Reply reply);
    void log(const Exchange& exchange, std::uint64_t bytes, bool complete) const;

private:
    http::Task<> finish_ready(http::Task<> rest, const http::Request& request,
                              ReplyTable::Clock::time_point start, ReplyTable::Found reply);
    void log(const http::Request& request, ReplyTable::Clock::time_point start, const ReadyReply& reply,
             bool complete) const;

    const Services& m_services;
    http::Stream& m_stream;
    const std::string& m_client;
    const std::string& m_user;
    /// Of the ready reply that is being sent.
    std::string m_header;
};

} // namespace mirror::serve
