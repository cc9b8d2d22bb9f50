#include "mirror/proxy/session.hpp"

#include "delivery.hpp"
#include "mirror/address/secrets.hpp"
#include "mirror/tls/hello.hpp"

#include <boost/asio/this_coro.hpp>
#include <fmt/core.h>

namespace mirror::proxy {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds k_request_timeout{60};
/// Generous, because clients stop reading while they unpack or wait for a slow disk.
constexpr std::chrono::seconds k_delivery_timeout{300};
constexpr std::chrono::seconds k_tunnel_timeout{900};
constexpr std::string_view k_established = "HTTP/1.1 200 Connection established\r\n\r\n";

class OpenRequest : util::Immovable {
public:
    explicit OpenRequest(Traffic& traffic) : m_traffic(traffic) { ++traffic.open_requests; }
    ~OpenRequest() { --m_traffic.open_requests; }

private:
    Traffic& m_traffic;
};

/// One request on its way from parsing to the log.
struct Exchange {
    Clock::time_point start = Clock::now();
    std::optional<OpenRequest> counted;
    http::Request request;
    std::optional<Route> route;
    Reply reply;
    /// Under which the reply may be kept for a repeat; empty if it may not.
    std::string key;
    RecentReplies::Moment moment;
};

class Session {
public:
    Session(http::Socket socket, Port port, const Services& services, http::Endpoint client,
            http::Endpoint self)
        : m_services(services), m_port(port), m_client(std::move(client)), m_self(std::move(self)),
          m_client_name(m_client.address().to_string()), m_stream(std::move(socket)), m_reader(m_stream) {
        m_stream.count_steps_in(services.traffic.steps);
    }

    http::Task<> run() {
        bool more = true;
        if (m_port == Port::transparent) {
            more = co_await greet_unaware_client();
        }
        while (more) {
            more = co_await serve_one();
        }
        if (!m_is_handed_over) {
            co_await m_stream.close();
        }
    }

private:
    /// Takes up the daemon's current configuration. True if that has changed, and the client must be judged
    /// anew.
    bool reconfigure() {
        auto current = m_services.configuration();
        return std::exchange(m_configuration, current) != current;
    }

    http::Task<> judge_client() {
        const std::function<void()> judge = [this] {
            m_refusal = m_configuration->refusal(m_client, m_self);
        };
        if (m_configuration->refusal_blocks) {
            co_await m_services.server.offload(judge);
        } else {
            judge();
        }
    }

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
            exchange.counted.emplace(m_services.traffic);
            exchange.request = std::move(*request);
            if (reconfigure()) {
                co_await judge_client();
            }
            if (m_refusal) {
                throw http::BadMessage(403, *m_refusal);
            }
            if (exchange.request.method == "CONNECT") {
                const bool more = co_await connect(exchange);
                co_return more;
            }
            if (const auto sent = recall(exchange)) {
                co_await repeat(exchange, *sent);
                co_return exchange.request.keep_alive;
            }
            co_await decide(exchange);
        } catch (const http::NetworkError&) {
            throw;
        } catch (const http::BadMessage& error) {
            exchange.reply = text_reply(error.status >= 500 ? Outcome::error : Outcome::refused, error.status,
                                        fmt::format("mirror: {}\n", error.what()));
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

    bool is_tunnelled(const util::Url& site) const {
        const auto& globs = m_configuration->tunnels;
        return std::any_of(globs.begin(), globs.end(),
                           [&](const auto& glob) { return util::matches_glob(glob, site.host); });
    }

    /// Whether a site is held or can be reached shows only inside the tunnel, since no client shows why a
    /// CONNECT was refused.
    http::Task<bool> connect(Exchange& exchange) {
        if (m_tunnel || m_port == Port::transparent) {
            throw http::BadMessage(405, "CONNECT is only for a proxy's port");
        }
        const auto site = connect_target(exchange.request, "https");
        exchange.route = Route{Route::Kind::mirrored, site};
        const auto& ports = m_configuration->connect_ports;
        if (!ports.empty() && std::find(ports.begin(), ports.end(), site.effective_port()) == ports.end()) {
            throw http::BadMessage(
                403,
                fmt::format(
                    "CONNECT may not lead to port {}; the mirror's operator can allow it with --connect-port",
                    site.effective_port()));
        }
        if (is_tunnelled(site)) {
            co_await splice(exchange, k_established);
            co_return false;
        }
        exchange.counted.reset();
        co_await m_stream.write(k_established);
        const auto start = co_await m_reader.peek();
        if (tls::starts_handshake(start)) {
            co_await start_tls(site);
        } else {
            enter_tunnel(connect_target(exchange.request, "http"));
        }
        co_return true;
    }

    /// A TLS client names its site in its first record. A plain one does so with each request.
    http::Task<bool> greet_unaware_client() {
        m_stream.set_timeout(k_request_timeout);
        auto start = co_await m_reader.peek(5);
        if (!tls::starts_handshake(start)) {
            co_return true;
        }
        const auto size = tls::first_record_size(start);
        start = co_await m_reader.peek(size);
        const auto name = tls::server_name_in(start);
        const auto site = util::is_word(name, "-._") ? util::Url::parse("https://" + name) : std::nullopt;
        reconfigure();
        co_await judge_client();
        if (!site) {
            m_services.on_problem(fmt::format(
                "the client at {} started TLS on a transparent port without naming a host", m_client_name));
            co_return false;
        }
        if (!is_tunnelled(*site)) {
            co_await start_tls(*site);
            co_return true;
        }
        if (!m_refusal) {
            Exchange exchange;
            exchange.request.method = "CONNECT";
            exchange.route = Route{Route::Kind::mirrored, *site};
            const std::string_view no_greeting;
            co_await splice(exchange, no_greeting);
        }
        co_return false;
    }

    http::Task<> start_tls(const util::Url& site) {
        tls::Session session;
        const std::function<void()> prepare = [&] {
            session = m_configuration->authority->session_for(site.host);
        };
        if (m_configuration->authority->knows(site.host)) {
            prepare();
        } else {
            co_await m_services.server.offload(prepare);
        }
        const auto received = m_reader.take_buffered();
        try {
            co_await m_stream.handshake_as_server(std::move(session), received);
        } catch (const http::NetworkError& error) {
            if (util::contains(error.what(), "alert")) {
                m_services.on_problem(
                    fmt::format("the client at {} would not accept the mirror as {}: {}\n  Make it trust "
                                "the mirror's certificate authority, as /env.sh does for most.",
                                m_client_name, site.host, error.what()));
            }
            throw;
        }
        enter_tunnel(site);
    }

    void enter_tunnel(const util::Url& site) {
        m_tunnel = site;
        m_setting = site.str();
    }

    http::Task<> splice(Exchange& exchange, std::string_view greeting) {
        const auto executor = co_await http::asio::this_coro::executor;
        const auto via = exchange.request.headers.get("Via");
        http::End site = {http::Socket(executor), {}};
        co_await m_configuration->answerer->open_tunnel(exchange.route->url, via, site);
        co_await m_stream.write(greeting);

        exchange.counted.emplace(m_services.traffic);
        m_is_handed_over = true;
        http::End client = {m_stream.release(), m_reader.take_buffered()};
        const auto bytes = co_await http::splice(client, site, k_tunnel_timeout, &m_services.traffic.steps);
        exchange.reply.outcome = Outcome::relayed;
        log(exchange, bytes, true);
    }

    std::shared_ptr<const RecentReplies::Sent> recall(Exchange& exchange) {
        const auto& recent = m_configuration->recent;
        if (!recent || !is_reading(exchange.request) || exchange.request.body_size != 0) {
            return nullptr;
        }
        exchange.key = RecentReplies::key_of(exchange.request, m_setting);
        exchange.moment = recent->now();
        return recent->find(exchange.key, exchange.moment);
    }

    /// Frames a small hit whole, and keeps it for the next who asks the same. Null for any other reply.
    std::shared_ptr<const RecentReplies::Sent> remember(Exchange& exchange, http::Writer& writer) {
        auto& reply = exchange.reply;
        if (exchange.key.empty() || reply.outcome != Outcome::hit || !reply.made_from) {
            return nullptr;
        }
        const auto body = read_small_body(reply, RecentReplies::k_largest_body);
        if (!body) {
            return nullptr;
        }
        const auto* part = std::get_if<FileBody>(&reply.body);
        auto bytes = writer.whole(reply.response, *body);
        auto sent = std::make_shared<const RecentReplies::Sent>(
            RecentReplies::Sent{std::move(bytes), reply.response.status, writer.body_bytes_sent(),
                                address::redacted(exchange.route.value().url), *reply.made_from,
                                part != nullptr ? part->file.status().st_ctim : timespec(),
                                exchange.moment.time, !reply.response.headers.has("Date")});
        m_configuration->recent->add(exchange.key, exchange.moment, sent);
        return sent;
    }

    http::Task<> repeat(const Exchange& exchange, const RecentReplies::Sent& sent) {
        const auto note = [&](bool complete) {
            m_services.on_served({m_client_name,
                                  exchange.request.method,
                                  sent.url,
                                  sent.status,
                                  Outcome::hit,
                                  complete ? sent.body_size : 0,
                                  Clock::now() - exchange.start,
                                  complete,
                                  {}});
        };
        m_stream.set_timeout(k_delivery_timeout);
        try {
            co_await m_stream.write(sent.bytes);
        } catch (const http::NetworkError&) {
            note(false);
            throw;
        }
        note(true);
    }

    http::Task<> decide(Exchange& exchange) {
        auto& request = exchange.request;
        util::Url self;
        self.scheme = "http";
        self.host = util::cut(m_self.address().to_string(), "%").before;
        self.port = m_self.port();
        exchange.route = m_port == Port::transparent && !m_tunnel ? find_transparent_route(request, self)
                                                                  : find_route(request, m_tunnel, self);
        if (exchange.route->kind == Route::Kind::fetch) { // Under /fetch/, all sites share one jar.
            request.headers.remove("Cookie");
        }
        Query query = {request, *exchange.route, {}};
        RequestBody body(m_stream, m_reader, request);
        exchange.reply = co_await m_configuration->answerer->answer(query, body);
        request.keep_alive &= m_reader.is_body_read();
    }

    http::Task<bool> respond(Exchange& exchange) {
        auto& reply = exchange.reply;
        finish_headers(reply, exchange.route);
        for (auto& miss :
             reply.misses) { // Before the reply, so that it is listed once the client has failed.
            miss.client = m_client_name;
            m_services.on_miss(miss);
        }

        m_stream.set_timeout(k_delivery_timeout);
        http::Writer writer(m_stream, exchange.request, exchange.request.keep_alive);
        if (const auto sent = remember(exchange, writer)) {
            co_await repeat(exchange, *sent);
            co_return writer.keeps_alive();
        }
        try {
            co_await deliver(writer, reply);
        } catch (const http::NetworkError&) {
            log(exchange, writer.body_bytes_sent(), false);
            throw;
        } catch (const util::Error& error) {
            if (exchange.request.is_http_1_0) { // To such a client, an orderly close may mean the body's end.
                m_stream.abort();
            }
            reply.outcome = Outcome::error;
            log(exchange, writer.body_bytes_sent(), false);
            throw error.about(address::redacted(exchange.route.value().url));
        }
        log(exchange, writer.body_bytes_sent(), true);
        co_return writer.keeps_alive();
    }

    void log(const Exchange& exchange, std::uint64_t bytes, bool complete) const {
        const auto url = exchange.route ? address::redacted(exchange.route->url) : "-";
        const std::string_view method = exchange.request.method;
        m_services.on_served({m_client_name, method.empty() ? "-" : method, url,
                              exchange.reply.response.status, exchange.reply.outcome, bytes,
                              Clock::now() - exchange.start, complete, exchange.reply.problem});
    }

    const Services& m_services;
    Port m_port;
    http::Endpoint m_client;
    http::Endpoint m_self;
    std::string m_client_name;
    http::Stream m_stream;
    http::Reader m_reader;
    std::shared_ptr<const Configuration> m_configuration;
    std::optional<std::string> m_refusal;
    std::optional<util::Url> m_tunnel;
    /// What gives a path its meaning here.
    std::string m_setting = fmt::format("{} {}", static_cast<int>(m_port), http::to_string(m_self));
    bool m_is_handed_over = false;
};

/// A socket for both families gives IPv4 addresses in IPv6's form.
http::Endpoint plain(const http::Endpoint& endpoint) {
    const auto address = endpoint.address();
    return address.is_v6() && address.to_v6().is_v4_mapped()
               ? http::Endpoint(http::asio::ip::make_address_v4(http::asio::ip::v4_mapped, address.to_v6()),
                                endpoint.port())
               : endpoint;
}

} // namespace

http::Task<> serve_connection(http::Socket socket, Port port, const Services& services) {
    boost::system::error_code gone;
    const auto self = socket.local_endpoint(gone);
    const auto client = socket.remote_endpoint(gone);
    if (gone) {
        co_return;
    }
    Session session(std::move(socket), port, services, plain(client), plain(self));
    try {
        co_await session.run();
    } catch (const http::NetworkError&) {
        co_return; // Clients hang up and fall silent all the time.
    }
}

} // namespace mirror::proxy
