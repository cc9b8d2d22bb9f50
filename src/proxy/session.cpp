#include "mirror/proxy/session.hpp"

#include "delivery.hpp"
#include "mirror/address/secrets.hpp"
#include "request_body.hpp"

#include <fmt/core.h>

namespace mirror::proxy {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds k_request_timeout{60};
/// Generous, because clients stop reading while they unpack or wait for a slow disk.
constexpr std::chrono::seconds k_delivery_timeout{300};
constexpr char k_tls_handshake_record = 0x16;

/// RFC 9211.
std::string_view cache_status(Outcome outcome) {
    if (outcome == Outcome::hit) {
        return "mirror; hit";
    }
    return outcome == Outcome::miss || outcome == Outcome::probe ? "mirror; fwd=uri-miss; detail=offline"
                                                                 : "mirror";
}

/// One request on its way from parsing to the log.
struct Exchange {
    Clock::time_point start = Clock::now();
    http::Request request;
    std::optional<Route> route;
    Reply reply;
};

class Session {
public:
    Session(http::Socket socket, const Services& services, http::Endpoint client, http::Endpoint self)
        : m_services(services), m_client(std::move(client)), m_self(std::move(self)),
          m_stream(std::move(socket)), m_reader(m_stream) {}

    http::Task<> run() {
        const std::function<void()> admit = [this] { m_refusal = m_services.refusal(m_client, m_self); };
        co_await m_services.server.offload(admit);
        for (bool more = true; more;) {
            more = co_await serve_one();
        }
        co_await m_stream.close();
    }

private:
    /// False once the connection has nothing more to serve.
    http::Task<bool> serve_one() {
        m_stream.set_timeout(k_request_timeout);
        Exchange exchange;
        try {
            auto request = co_await m_reader.read_request();
            if (!request) {
                co_return false;
            }
            exchange.start = Clock::now();
            exchange.request = std::move(*request);
            if (m_refusal) {
                throw http::BadMessage(403, *m_refusal);
            }
            if (exchange.request.method == "CONNECT" && !m_tunnel) {
                co_await open_tunnel(exchange.request);
                co_return true;
            }
            co_await decide(exchange);
        } catch (const http::NetworkError&) {
            throw;
        } catch (const http::BadMessage& error) {
            exchange.reply =
                text_reply(Outcome::refused, error.status, fmt::format("mirror: {}\n", error.what()));
            exchange.request.keep_alive = false;
        } catch (const std::exception& error) {
            m_services.on_problem(util::describe(error));
            exchange.reply =
                text_reply(Outcome::error, 500, fmt::format("mirror: {}\n", util::describe(error)));
            exchange.request.keep_alive = false;
        }
        const bool keep_alive = co_await respond(exchange);
        co_return keep_alive;
    }

    /// A CONNECT is always accepted, since no client shows why one was refused.
    http::Task<> open_tunnel(const http::Request& request) {
        const auto site = connect_target(request, "https");
        tls::Session session;
        const std::function<void()> prepare = [&] { session = m_services.authority.session_for(site.host); };
        co_await m_services.server.offload(prepare);
        co_await m_stream.write("HTTP/1.1 200 Connection established\r\n\r\n");

        const auto start = co_await m_reader.peek();
        if (!start.starts_with(k_tls_handshake_record)) {
            m_tunnel = connect_target(request, "http");
            co_return;
        }
        try {
            co_await m_stream.handshake_as_server(std::move(session), start);
        } catch (const http::NetworkError& error) {
            if (util::contains(error.what(), "alert")) {
                m_services.on_problem(
                    fmt::format("the client at {} would not accept the mirror as {}: {}\n  Make it trust "
                                "the mirror's certificate authority, as /env.sh does for most.",
                                m_client.address().to_string(), site.host, error.what()));
            }
            throw;
        }
        m_reader.drop_buffered();
        m_tunnel = site;
    }

    http::Task<> decide(Exchange& exchange) {
        const auto& request = exchange.request;
        util::Url self;
        self.scheme = "http";
        self.host = util::cut(m_self.address().to_string(), "%").before;
        self.port = m_self.port();
        exchange.route = find_route(request, m_tunnel, self);
        auto body = co_await read_request_body(m_stream, m_reader, request);
        const std::function<void()> answer = [&] {
            exchange.reply = m_services.responder.answer(
                {request, *exchange.route, decode_request_body(request, std::move(body))});
        };
        co_await m_services.server.offload(answer);
    }

    http::Task<bool> respond(Exchange& exchange) {
        auto& reply = exchange.reply;
        reply.response.headers.add("Cache-Status", cache_status(reply.outcome));
        if (exchange.route && exchange.route->kind != Route::Kind::mirrored) {
            // Mirrored pages share the daemon's origin here, and must not be able to script it.
            reply.response.headers.add("Content-Security-Policy", "sandbox");
        }
        for (auto& miss :
             reply.misses) { // Before the reply, so that it is listed once the client has failed.
            miss.client = m_client.address().to_string();
            m_services.on_miss(miss);
        }

        m_stream.set_timeout(k_delivery_timeout);
        http::Writer writer(m_stream, exchange.request, exchange.request.keep_alive);
        try {
            co_await deliver(writer, reply, m_services.server);
        } catch (const http::NetworkError&) {
            log(exchange, writer, false);
            throw;
        } catch (const util::Error& error) {
            reply.outcome = Outcome::error;
            log(exchange, writer, false);
            throw error.about(address::redacted(exchange.route.value().url));
        }
        log(exchange, writer, true);
        co_return writer.keeps_alive();
    }

    void log(const Exchange& exchange, const http::Writer& writer, bool complete) const {
        m_services.on_served(
            {m_client.address().to_string(), exchange.request.method.empty() ? "-" : exchange.request.method,
             exchange.route ? address::redacted(exchange.route->url) : "-", exchange.reply.response.status,
             exchange.reply.outcome, writer.body_bytes_sent(), Clock::now() - exchange.start, complete});
    }

    const Services& m_services;
    http::Endpoint m_client;
    http::Endpoint m_self;
    http::Stream m_stream;
    http::Reader m_reader;
    std::optional<std::string> m_refusal;
    std::optional<util::Url> m_tunnel;
};

} // namespace

http::Task<> serve_connection(http::Socket socket, const Services& services) {
    boost::system::error_code gone;
    const auto self = socket.local_endpoint(gone);
    const auto client = socket.remote_endpoint(gone);
    if (gone) {
        co_return;
    }
    Session session(std::move(socket), services, client, self);
    try {
        co_await session.run();
    } catch (const http::NetworkError&) {
        co_return; // Clients hang up and fall silent all the time.
    }
}

} // namespace mirror::proxy
