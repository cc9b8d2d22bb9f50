#include "mirror/net/upstream/client.hpp"

#include "mirror/net/http/writer.hpp"
#include "mirror/net/policy/storage.hpp"
#include "mirror/net/tls/trust.hpp"
#include "mirror/net/upstream/guard.hpp"
#include "mirror/net/upstream/settings.hpp"
#include "mirror/util/digest.hpp"
#include "mirror/util/file.hpp"
#include "parent.hpp"

#include <boost/asio/this_coro.hpp>
#include <fmt/core.h>

namespace mirror::upstream {
namespace {

/// Throws the error that is being handled again, as the failure of `step`.
[[noreturn]] void fail_at(const std::string& step) {
    try {
        throw;
    } catch (const Failure&) {
        throw;
    } catch (const util::Error& error) {
        throw Failure(error.cause() == util::Error::Cause::timeout ? 504 : 502, error.about(step));
    }
}

std::optional<util::Url> parent_for(const Settings& settings, const util::Url& url) {
    try {
        return settings.user ? proxy_for(url, *settings.user) : settings.proxy;
    } catch (const util::Error& error) { // A client throws only Failures.
        throw Failure(502, error);
    }
}

/// Plain http goes to an HTTP parent as it is. All else goes through a tunnel.
bool is_sent_to_parent(const std::optional<util::Url>& parent, const util::Url& url) {
    return parent && parent->is_http() && !url.is_https();
}

std::string serialize(const Settings& settings, const Request& request, const util::Url& url,
                      const std::string& via) {
    auto headers = request.headers;
    if (url.authority() != request.url.authority() || url.scheme != request.url.scheme) {
        policy::remove_credentials(headers); // They were meant for another site.
    } else if (!url.user_info.empty() && !headers.has("Authorization")) {
        const auto login = util::percent_decode(url.user_info);
        headers.add("Authorization",
                    http::basic_authorization(util::contains(login, ":") ? login : login + ':'));
    }
    if (!via.empty()) {
        headers.set("Via", via);
    }
    if (request.body || (request.read_body && request.body_size)) {
        headers.set("Content-Length",
                    std::to_string(request.body ? request.body->size() : *request.body_size));
    } else if (request.read_body) {
        headers.set("Transfer-Encoding", "chunked");
    }
    const auto parent = parent_for(settings, url);
    const bool to_parent = is_sent_to_parent(parent, url);
    if (to_parent) {
        add_login(headers, *parent);
    }
    return fmt::format("{} {} HTTP/1.1\r\nHost: {}\r\n{}{}", request.method,
                       to_parent ? url.str() : url.target(), url.authority(), headers.serialize(),
                       request.body.value_or(""));
}

/// A proxy leaves it to its own client to repeat a write.
bool is_repeatable(const Settings& settings, const Request& request) {
    const bool is_own_write =
        settings.name.empty() && request.body && (request.method == "PUT" || request.method == "DELETE");
    return !request.read_body && (policy::is_safe_method(request.method) || is_own_write);
}

/// False if upstream stopped reading, as it may when it has answered already.
http::Task<bool> send_body(http::Stream& stream, const Request& request) {
    for (bool more = true; more;) {
        const auto piece = co_await request.read_body();
        more = !piece.empty();
        const auto framed = request.body_size ? std::string(piece) : http::as_chunk(piece);
        try {
            co_await stream.write(framed);
        } catch (const http::NetworkError&) {
            co_return false;
        }
    }
    co_return true;
}

http::Task<http::Response> exchange(Connection& connection, const Settings& settings, const Request& request,
                                    const std::string& text, const util::Url& url) {
    auto& stream = connection.stream;
    stream.set_timeout(settings.stall_timeout);
    try {
        co_await stream.write(text);
    } catch (const util::Error&) {
        fail_at("sending the request to " + url.authority());
    }
    bool is_sent = true;
    if (request.read_body) {
        is_sent = co_await send_body(stream, request);
    }
    http::Response response;
    stream.set_timeout(request.first_byte_timeout.value_or(settings.first_byte_timeout));
    try {
        response = co_await connection.reader.read_response(request.method == "HEAD", request.on_interim);
    } catch (const util::Error&) {
        fail_at("waiting for the first byte from " + url.authority());
    }
    if (response.status == 407) {
        throw login_refusal(response);
    }
    stream.set_timeout(request.stall_timeout.value_or(settings.stall_timeout));
    // NTLM and Negotiate log in the whole connection, so it must not be reused for another client.
    const auto scheme = util::to_lower(util::cut(request.headers.get("Authorization"), " ").before);
    response.keep_alive &= is_sent && scheme != "negotiate" && scheme != "ntlm";
    co_return response;
}

/// Gives its connection back to the pool once the body has been read.
class PooledResponse : public Response {
public:
    PooledResponse(http::Response own_head, util::Url source, std::unique_ptr<Connection> connection)
        : Response(std::move(own_head), std::move(source)), m_connection(std::move(connection)) {}

    http::Task<std::string_view> read() override {
        std::string_view piece;
        try {
            if (m_connection) {
                piece = co_await m_connection->reader.read_body();
            }
        } catch (const util::Error&) {
            fail_at("reading the body from " + url.authority());
        }
        m_received += piece.size();
        if (piece.empty()) {
            release();
        }
        co_return piece;
    }

    /// Shows its progress there, under that name, until the body ends.
    void list_in(http::Transfers& transfers, std::string name) {
        m_listing.emplace(transfers, http::Transfers::Progress{std::move(name), {}, head.body_size},
                          m_received);
    }

    void release() {
        m_listing.reset();
        if (auto connection = std::move(m_connection);
            connection && head.keep_alive && connection->reader.is_at_rest()) {
            keep_idle(std::move(connection));
        }
    }

private:
    std::unique_ptr<Connection> m_connection;
    std::atomic<std::uint64_t> m_received = 0;
    std::optional<http::Transfers::Listing> m_listing;
};

class PoolingClient : public Client {
public:
    explicit PoolingClient(Settings settings)
        : m_settings(std::move(settings)),
          m_trust(m_settings.user.value_or(util::Environment()), m_settings.ca_file) {
        if (!m_settings.name.empty()) {
            m_trust.session_for("localhost"); // A daemon parses the roots now, rather than on an I/O thread.
        }
    }

    http::Task<std::unique_ptr<Response>> send(const Request& request) override {
        const auto url = rewritten(request.url);
        require_allowed_site(m_settings, url);
        const auto via = extended_via(request.headers.get("Via"));
        const auto text = serialize(m_settings, request, url, via);
        const auto key = fmt::format("{} {} {}", m_pool_prefix, url.scheme, url.authority());
        const auto executor = co_await http::asio::this_coro::executor;

        // An idle connection may have been closed just now, so only what can be sent again goes over one.
        auto connection = is_repeatable(m_settings, request) ? take_idle(executor, key) : nullptr;
        std::optional<http::Response> head;
        try {
            if (connection) {
                head = co_await exchange(*connection, m_settings, request, text, url);
            }
        } catch (const Failure& failure) {
            if (failure.cause() == util::Error::Cause::timeout) {
                throw;
            }
        }
        if (!head) {
            // A caller that will not wait long for the first byte will not wait long for a connection.
            const auto patience = request.first_byte_timeout.value_or(m_settings.connect_timeout);
            connection = co_await connect(url, via, key, std::min(patience, m_settings.connect_timeout));
            head = co_await exchange(*connection, m_settings, request, text, url);
        }

        const bool has_no_body = connection->reader.is_body_read();
        auto response = std::make_unique<PooledResponse>(std::move(*head), url, std::move(connection));
        if (has_no_body) {
            response->release(); // The caller may never read.
        } else if (m_settings.transfers != nullptr) {
            response->list_in(*m_settings.transfers, policy::public_name(request.headers, request.url));
        }
        co_return response;
    }

    http::Task<> open_tunnel(const util::Url& site, const std::string& via, http::TunnelEnd& end) override {
        require_allowed_site(m_settings, site);
        const auto extended = extended_via(via);
        const std::string no_pool;
        const auto connection = co_await connect(site, extended, no_pool, m_settings.connect_timeout);
        end.received = connection->reader.take_buffered();
        end.socket = connection->stream.release();
    }

    void require_no_loop(const std::string& via) const override {
        if (!m_settings.name.empty() && util::contains(via, m_settings.name)) {
            throw Failure(508, "the request has come round to this mirror again, in a loop",
                          "Check --upstream-proxy, and that the daemon's own DNS does not point at it.");
        }
    }

private:
    util::Url rewritten(const util::Url& original) const {
        const auto text = m_settings.rewrites.apply(original.str());
        const auto url = text == original.str() ? original : util::Url::parse_http(text);
        if (!url) {
            throw Failure(502, "a rewrite turns the URL into one that is not http or https",
                          "The mirror's operator must correct it.");
        }
        return *url;
    }

    std::string extended_via(const std::string& via) const {
        require_no_loop(via);
        return m_settings.name.empty()
                   ? via
                   : fmt::format("{}{}1.1 {}", via, via.empty() ? "" : ", ", m_settings.name);
    }

    /// With no `pool_key`, it is a bare tunnel.
    http::Task<std::unique_ptr<Connection>> connect(const util::Url& url, const std::string& via,
                                                    const std::string& pool_key,
                                                    std::chrono::seconds timeout) {
        const auto executor = co_await http::asio::this_coro::executor;
        auto connection = std::make_unique<Connection>(executor, pool_key);
        const auto proxy = parent_for(m_settings, url);
        const auto& first_hop = proxy ? *proxy : url;
        const bool is_tunnel = pool_key.empty();
        const std::function<void(const std::string&)> admit = [&](const std::string& address) {
            if (!proxy) { // Otherwise the address is the proxy's, which looks the site up itself.
                require_allowed_address(m_settings, url, address);
            }
        };
        auto step = proxy ? "connecting to the parent proxy" : "connecting to " + url.authority();
        connection->stream.set_timeout(timeout);
        try {
            co_await connection->stream.connect(first_hop.host, first_hop.effective_port(), admit);
            if (proxy && (is_tunnel || !is_sent_to_parent(proxy, url))) {
                step = "connecting through the parent proxy to " + url.authority();
                co_await pass_through(*connection, *proxy, url, via);
            }
            if (url.is_https() && !is_tunnel) {
                step = "starting TLS with " + url.authority();
                auto session = m_trust.session_for(url.host);
                co_await connection->stream.handshake_as_client(std::move(session));
            }
        } catch (const util::Error& error) {
            if (error.cause() == util::Error::Cause::untrusted_certificate && !m_settings.user) {
                throw Failure(
                    502,
                    util::Error(
                        error.about(step).what(),
                        "If the network inspects TLS, give its CA certificate to serve with --upstream-ca.",
                        error.kind(), error.cause()));
            }
            fail_at(step);
        }
        co_return connection;
    }

    Settings m_settings;
    /// Keeps this client's pooled connections apart from those of a client that allows other addresses.
    std::string m_pool_prefix = util::random_hex(8);
    tls::Trust m_trust;
};

} // namespace

http::Task<std::string> read_whole(Response& response, std::size_t limit, std::string_view what) {
    std::string text;
    for (bool more = true; more;) {
        if (std::max<std::uint64_t>(text.size(), response.head.body_size.value_or(0)) > limit) {
            throw Failure(502, util::too_large(what, limit));
        }
        const auto piece = co_await response.read();
        more = !piece.empty();
        text += piece;
    }
    co_return text;
}

std::shared_ptr<Client> make_client(Settings settings) {
    return std::make_shared<PoolingClient>(std::move(settings));
}

} // namespace mirror::upstream
