#pragma once

#include "mirror/net/http/message.hpp"
#include "mirror/net/http/splice.hpp"
#include "mirror/net/tls/trust.hpp"
#include "mirror/net/upstream/settings.hpp"

#include <functional>

namespace mirror::upstream {

/// Upstream could not be asked, or broke off. The message names the step, and `status` is for the client.
struct Failure : util::Error {
    Failure(int code, const std::string& message, std::string remedy = {})
        : Error(message, std::move(remedy), Kind::transient), status(code) {}
    int status;
};

struct Request {
    std::string method;
    util::Url url;
    /// End-to-end headers only.
    http::Headers headers;
    /// The body, if it is at hand.
    std::optional<std::string> body{};
    /// Otherwise, if there is one, gives its next piece, and an empty one at its end.
    std::function<http::Task<std::string_view>()> read_body{};
    /// Of that body; nothing if it is not known.
    std::optional<std::uint64_t> body_size{};
    /// In the place of the first-byte timeout.
    std::optional<std::chrono::seconds> first_byte_timeout{};
    /// Hears of each informational response.
    std::function<void()> on_interim{};
};

struct Connection;

/// A response whose body is still to be read, on the thread that asked for it.
class Answer {
public:
    Answer(http::Response head, util::Url source, std::unique_ptr<Connection> connection);
    ~Answer();

    /// The next piece, valid until the next call; empty at the end. Throws a Failure.
    http::Task<std::string_view> read();
    /// Shows its progress there, under that name, until the body ends.
    void list_in(http::Transfers& transfers, std::string name);

    http::Response response;
    /// After any rewrite.
    util::Url url;

private:
    void release();

    std::unique_ptr<Connection> m_connection;
    std::atomic<std::uint64_t> m_received = 0;
    std::optional<http::Transfers::Listing> m_listing;
};

/// Sends requests upstream over pooled connections, from any I/O thread. It follows no redirects.
class Client {
public:
    /// `name` stands for this daemon in Via headers.
    Client(Settings settings, std::string name);

    /// Throws a Failure.
    http::Task<std::unique_ptr<Answer>> send(const Request& request);

    /// A connection to the site's port, for bytes that are not to be read. `via` is the client's Via header.
    http::Task<> open_tunnel(const util::Url& site, const std::string& via, http::End& end);

    /// Throws a Failure if a request with this Via header has passed through this daemon before.
    void require_no_loop(const std::string& via) const;

private:
    std::string extended_via(const std::string& via) const;
    /// With no `pool_key`, it is a bare tunnel.
    http::Task<std::unique_ptr<Connection>> connect(const util::Url& url, const std::string& via,
                                                    const std::string& pool_key);

    Settings m_settings;
    std::string m_name;
    /// Keeps the connections of one set of settings from those of the next.
    std::string m_pool_prefix;
    tls::Trust m_trust;
};

} // namespace mirror::upstream
