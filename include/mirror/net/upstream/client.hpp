#pragma once

#include "mirror/net/http/message.hpp"
#include "mirror/net/http/splice.hpp"
#include "mirror/net/upstream/settings.hpp"

#include <functional>
#include <memory>

namespace mirror::upstream {

/// Upstream could not be asked, or broke off. `status` is what a proxy tells its own client.
struct Failure : util::Error {
    Failure(int code, const std::string& message, std::string remedy = {}, Kind kind = Kind::transient)
        : Error(message, std::move(remedy), kind), status(code) {}
    Failure(int code, const Error& error) : Error(error), status(code) {}
    int status;
};

struct Request {
    std::string method;
    util::Url url;
    /// End-to-end headers only.
    http::Headers headers{};
    /// The body, if it is in memory.
    std::optional<std::string> body{};
    /// Otherwise, if there is one, gives its next piece, and an empty one at its end.
    std::function<http::Task<std::string_view>()> read_body{};
    /// The size of that body, if it is known.
    std::optional<std::uint64_t> body_size{};
    /// These two override the client's settings.
    std::optional<std::chrono::seconds> first_byte_timeout{};
    std::optional<std::chrono::seconds> stall_timeout{};
    /// Is called for each 1xx response.
    std::function<void()> on_interim{};
};

/// A response whose body is still to be read, on the thread that asked for it.
class Response : util::Immovable {
public:
    Response(http::Response own_head, util::Url source) : head(std::move(own_head)), url(std::move(source)) {}
    virtual ~Response() = default;

    /// The next piece, valid until the next call; empty at the end. Throws a Failure.
    virtual http::Task<std::string_view> read() = 0;

    http::Response head;
    /// After any rewrite.
    util::Url url;
};

/// The rest of a body. Beyond `limit` bytes it throws a Failure that calls the body `what`.
http::Task<std::string> read_whole(Response& response, std::size_t limit, std::string_view what);

/// Sends single requests upstream, from any I/O thread. Redirects, downloads and blocking calls are built on
/// this interface, so a test can put a fake in the place of the network.
class Client : util::Immovable {
public:
    virtual ~Client() = default;

    /// Throws a Failure.
    virtual http::Task<std::unique_ptr<Response>> send(const Request& request) = 0;
    /// Connects `end` to the site's port, for bytes that are not to be read. `via` is the Via header of the
    /// request for the tunnel.
    virtual http::Task<> open_tunnel(const util::Url& site, const std::string& via, http::TunnelEnd& end) = 0;
    /// Throws a Failure if a request with this Via header has passed through this client before.
    virtual void require_no_loop(const std::string& via) const = 0;
};

/// The real client. It pools its connections, and goes through any HTTP or SOCKS5 proxy.
std::shared_ptr<Client> make_client(Settings settings);

} // namespace mirror::upstream
