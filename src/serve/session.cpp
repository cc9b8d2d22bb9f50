#include "mirror/serve/session.hpp"

#include "login.hpp"
#include "mirror/net/tls/hello.hpp"
#include "reply_writer.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <fmt/core.h>

#include <sys/eventfd.h>
#include <sys/resource.h>

#include <algorithm>

namespace mirror::serve {
namespace {

constexpr std::chrono::seconds k_tunnel_timeout{900};
constexpr std::string_view k_established = "HTTP/1.1 200 Connection established\r\n\r\n";

rlim_t descriptor_limit() {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur;
}

Reply retry_later_reply(int status, const std::string& problem, std::string_view remedy) {
    auto reply = text_reply(Outcome::refused, status, fmt::format("mirror: {}\n  {}\n", problem, remedy));
    reply.response.headers.add("Retry-After", "1");
    reply.problem = problem;
    return reply;
}

/// True if too few descriptors are left for the requests under way. `descriptor` was the lowest free one.
bool is_near_descriptor_limit(int descriptor) {
    constexpr rlim_t k_largest_reserve = 128;
    const auto most = descriptor_limit();
    return static_cast<rlim_t>(descriptor) >= most - std::min(most / 4, k_largest_reserve);
}

bool are_descriptors_scarce() {
    const util::File probe(eventfd(0, EFD_CLOEXEC), {});
    return probe.descriptor() < 0 || is_near_descriptor_limit(probe.descriptor());
}

Reply out_of_descriptors_reply() {
    return retry_later_reply(503,
                             fmt::format("the daemon is at its limit of {} open files", descriptor_limit()),
                             "Try again. Its operator can raise the limit with `ulimit -n` or LimitNOFILE.");
}

/// A request that has been read, or why it could not be.
struct Arrival {
    http::Request request;
    ReplyTable::Clock::time_point time;
    std::exception_ptr failure;
    /// True if the request was looked up in the ReplyTable, so its reply may be added there.
    bool is_looked_up = false;
};

class Session {
public:
    Session(http::Socket socket, Port port, const Services& services, http::Endpoint client,
            http::Endpoint self)
        : m_services(services), m_port(port), m_client(std::move(client)), m_self(std::move(self)),
          m_client_name(m_client.address().to_string()), m_descriptor(socket.native_handle()),
          m_executor(socket.get_executor()), m_stream(std::move(socket)) {
        m_stream.count_steps_in(services.traffic.steps);
    }

    http::Task<> run() {
        if (m_connection.rank() > m_limits.connections) {
            m_writer.dismiss(retry_later_reply(
                429, fmt::format("this client has {} connections open already", m_limits.connections),
                "Close some. The mirror's operator can allow more with --client-connections."));
            co_return;
        }
        if (is_near_descriptor_limit(m_descriptor)) {
            m_writer.dismiss(out_of_descriptors_reply());
            co_return;
        }
        bool more = true;
        if (m_port == Port::transparent) {
            more = co_await accept_transparent_client();
        }
        if (more) {
            co_await serve_requests();
        }
        if (!m_is_handed_over) {
            co_await m_stream.close();
        }
    }

private:
    /// Adopts the daemon's current configuration. True if it changed, so the client must be authorized again.
    bool reconfigure() {
        auto current = m_services.configuration();
        return std::exchange(m_configuration, current) != current;
    }

    http::Task<> authorize_client() {
        const std::function<void()> check = [this] {
            m_refusal = m_configuration->refusal(m_client, m_self);
        };
        if (m_configuration->refusal_blocks) {
            co_await m_services.server.offload(check);
        } else {
            check();
        }
    }

    bool is_for_daemon(const http::Request& request) const {
        return m_port == Port::proxy && !m_tunnel && request.target.starts_with('/');
    }

    bool has_new_login(http::Request& request) {
        if (m_configuration->users && !m_tunnel) {
            m_login.take_from(request, is_for_daemon(request));
        }
        return !m_login.is_checked_by(m_configuration->users);
    }

    /// A reply from the table is sent from here, since a coroutine and an Exchange would add a tenth to its
    /// cost.
    http::Task<> serve_requests() {
        for (bool more = true; more;) {
            m_stream.set_time_limit(m_limits.idle_timeout);
            Arrival arrival;
            try {
                const bool has_arrived = co_await m_reader.await_request();
                if (!has_arrived) {
                    co_return;
                }
                arrival.time = ReplyTable::Clock::now();
                arrival.request = m_reader.take_request();
                if (reconfigure()) {
                    co_await authorize_client();
                }
                if (!m_refusal && has_new_login(arrival.request)) {
                    co_await m_login.check(m_configuration->users, m_services.server);
                }
            } catch (const std::exception&) {
                arrival.failure = std::current_exception();
            }
            arrival.is_looked_up = !arrival.failure && !m_refusal && !m_login.is_refused() &&
                                   m_configuration->replies && is_reading(arrival.request) &&
                                   arrival.request.body_size == 0;
            if (arrival.is_looked_up) {
                const Traffic::Request counted(m_services.traffic);
                // Yield, so that the thread's other waiting requests share one read of the store's version.
                co_await http::asio::post(m_executor, http::asio::use_awaitable);
                if (auto ready = m_configuration->replies->find(arrival.request, m_route_context,
                                                                arrival.time, m_lookup)) {
                    if (auto rest = m_writer.send_ready(arrival.request, arrival.time, std::move(ready))) {
                        co_await std::move(*rest);
                    }
                    more = arrival.request.keep_alive;
                    continue;
                }
            }
            more = co_await serve(arrival);
        }
    }

    /// False once the connection has nothing more to serve.
    http::Task<bool> serve(Arrival& arrival) {
        Exchange exchange;
        exchange.start = arrival.failure ? exchange.start : arrival.time;
        exchange.request = std::move(arrival.request);
        exchange.counted.emplace(m_services.traffic);
        const auto watch = arrival.is_looked_up ? std::make_shared<http::HeaderWatch>() : nullptr;
        exchange.request.headers.report_to(watch);
        m_stream.set_timeout(m_limits.idle_timeout);
        try {
            if (arrival.failure) {
                std::rethrow_exception(arrival.failure);
            }
            if (m_refusal) {
                throw http::BadMessage(403, *m_refusal);
            }
            if (exchange.request.method != "CONNECT") {
                co_await dispatch(exchange);
            } else if (m_login.is_refused()) {
                exchange.route = Route{Route::Kind::mirrored, connect_target(exchange.request, "https")};
                ask_for_login(exchange);
            } else {
                const bool more = co_await connect(exchange);
                co_return more;
            }
        } catch (const http::NetworkError&) {
            throw;
        } catch (const http::BadMessage& error) {
            exchange.reply = text_reply(error.status >= 500 ? Outcome::error : Outcome::refused, error.status,
                                        fmt::format("mirror: {}\n", error.what()));
            exchange.request.keep_alive = false;
        } catch (const std::exception& error) {
            exchange.reply = reply_to(error);
            exchange.request.keep_alive = false;
        }
        finish_headers(exchange.reply, exchange.route);
        if (const auto ready = watch && exchange.route
                                   ? m_configuration->replies->add(exchange.request, m_lookup, watch->take(),
                                                                   exchange.reply, exchange.route->url)
                                   : nullptr) {
            exchange.reply = {}; // Closes its file.
            if (auto rest = m_writer.send_ready(exchange.request, exchange.start, ready)) {
                co_await std::move(*rest);
            }
            co_return exchange.request.keep_alive;
        }
        const bool keep_alive = co_await m_writer.respond(exchange);
        co_return keep_alive;
    }

    void ask_for_login(Exchange& exchange) const {
        exchange.reply = m_login.challenge(is_for_daemon(exchange.request), http::to_string(m_self));
        // Only a new CONNECT can bring another login into a tunnel.
        exchange.request.keep_alive &= !m_tunnel && m_reader.is_body_read();
    }

    bool is_tunnelled(const util::Url& site) const {
        const auto matches = [&](const auto& glob) { return util::matches_glob(glob, site.host); };
        return site.host != k_own_host && std::ranges::any_of(m_configuration->tunnels, matches);
    }

    /// Misses and upstream failures are reported inside the tunnel, as no client shows why a CONNECT failed.
    http::Task<bool> connect(Exchange& exchange) {
        if (m_tunnel || m_port == Port::transparent) {
            throw http::BadMessage(405, "CONNECT is only for a proxy's port");
        }
        const auto site = connect_target(exchange.request, "https");
        exchange.route = Route{Route::Kind::mirrored, site};
        const auto& ports = m_configuration->connect_ports;
        if (!ports.empty() && std::ranges::find(ports, site.effective_port()) == ports.end()) {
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
        m_stream.set_time_limit(m_limits.idle_timeout);
        const auto start = co_await m_reader.peek();
        if (tls::starts_handshake(start)) {
            co_await start_tls(site);
        } else {
            enter_tunnel(connect_target(exchange.request, "http"));
        }
        co_return true;
    }

    /// A TLS client names its site in its first record. A plain one does so with each request.
    http::Task<bool> accept_transparent_client() {
        m_stream.set_time_limit(m_limits.idle_timeout);
        auto start = co_await m_reader.peek(5);
        if (!tls::starts_handshake(start)) {
            co_return true;
        }
        const auto size = tls::first_record_size(start);
        start = co_await m_reader.peek(size);
        const auto name = tls::server_name_in(start);
        const auto site = util::is_word(name, "-._") ? util::Url::parse("https://" + name) : std::nullopt;
        reconfigure();
        co_await authorize_client();
        if (!site) {
            m_services.on_problem(fmt::format(
                "the client at {} started TLS on a transparent port without naming a host", m_client_name));
            co_return false;
        }
        if (!is_tunnelled(*site)) {
            co_await start_tls(*site);
            co_return true;
        }
        if (!m_refusal && !m_configuration->users) {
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
            if (error.cause() == util::Error::Cause::tls_alert) {
                m_services.on_problem(
                    fmt::format("the client at {} would not accept the mirror as {}: {}\n  Make it trust "
                                "the mirror's certificate authority, as /env.sh does for most.",
                                m_client_name, site.host, error.what()));
            }
            throw;
        }
        enter_tunnel(site);
    }

    Reply reply_to(const std::exception& error) const {
        const auto* own = dynamic_cast<const util::Error*>(&error);
        const bool is_unavailable = own != nullptr && own->cause() == util::Error::Cause::unavailable;
        auto reply = text_reply(Outcome::error, is_unavailable ? 503 : 500,
                                fmt::format("mirror: {}\n", util::describe(error)));
        if (is_unavailable) { // The outage has one warning, rather than one for each request.
            reply.response.headers.add("Retry-After", "5");
            reply.problem = error.what();
        } else {
            m_services.on_problem(util::describe(error));
        }
        return are_descriptors_scarce() ? out_of_descriptors_reply() : std::move(reply);
    }

    void enter_tunnel(const util::Url& site) {
        m_tunnel = site;
        m_route_context = site.str();
    }

    http::Task<> splice(Exchange& exchange, std::string_view greeting) {
        const auto via = exchange.request.headers.get("Via");
        http::TunnelEnd site = {http::Socket(m_executor), {}};
        try {
            co_await m_configuration->dispatcher->open_tunnel(exchange.route->url, via, site);
        } catch (const http::BadMessage& error) {
            if (error.status >= 500) {
                m_services.traffic.failures.add(exchange.route->url.str(), error.what(), false);
            }
            throw;
        }
        m_services.traffic.failures.forget(exchange.route->url.str());
        m_stream.set_timeout(m_limits.idle_timeout);
        co_await m_stream.write(greeting);

        exchange.counted.emplace(m_services.traffic);
        m_is_handed_over = true;
        http::TunnelEnd client = {m_stream.release(), m_reader.take_buffered()};
        const auto bytes = co_await http::splice(client, site, k_tunnel_timeout, &m_services.traffic.steps);
        exchange.reply.outcome = Outcome::relayed;
        m_writer.log(exchange, bytes, true);
    }

    http::Task<> dispatch(Exchange& exchange) {
        auto& request = exchange.request;
        util::Url self;
        self.scheme = "http";
        self.host = util::cut(m_self.address().to_string(), "%").before;
        self.port = m_self.port();
        exchange.route = m_port == Port::transparent && !m_tunnel ? find_transparent_route(request, self)
                                                                  : find_route(request, m_tunnel, self);
        if (exchange.route->kind == Route::Kind::fetch) { // Under /fetch/, all sites share their cookies.
            request.headers.remove("Cookie");
        }
        const bool is_page = exchange.route->kind == Route::Kind::page;
        if (m_login.is_refused() && !(is_page && exchange.route->url.path == "/healthz")) {
            ask_for_login(exchange);
            co_return;
        }
        Query query = {request, *exchange.route, {}};
        if (m_configuration->users && exchange.route->kind != Route::Kind::mirrored) {
            take_basic_authorization(request.headers); // It is the daemon's, even through the proxy.
            query.login = m_login.user_info();
        }
        RequestBody body(m_stream, m_reader, request);
        exchange.reply = co_await m_configuration->dispatcher->answer(query, body);
        request.keep_alive &= m_reader.is_body_read();
    }

    const Services& m_services;
    Port m_port;
    http::Endpoint m_client;
    http::Endpoint m_self;
    std::string m_client_name;
    Traffic::Connection m_connection{m_services.traffic, m_client_name};
    int m_descriptor;
    http::asio::any_io_executor m_executor;
    http::Stream m_stream;
    http::Reader m_reader{m_stream};
    Login m_login;
    ReplyWriter m_writer{m_services, m_stream, m_client_name, m_login.user()};
    std::shared_ptr<const Configuration> m_configuration;
    ClientLimits m_limits = m_services.configuration()->limits;
    std::optional<std::string> m_refusal;
    std::optional<util::Url> m_tunnel;
    /// The port or tunnel that a request's path is relative to. It is part of its key in the ReplyTable.
    std::string m_route_context = fmt::format("{} {}", static_cast<int>(m_port), http::to_string(m_self));
    ReplyTable::Lookup m_lookup;
    bool m_is_handed_over = false;
};

/// A dual-stack socket reports IPv4 addresses in their IPv6-mapped form.
http::Endpoint unmapped(const http::Endpoint& endpoint) {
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
    Session session(std::move(socket), port, services, unmapped(client), unmapped(self));
    try {
        co_await session.run();
    } catch (const http::NetworkError&) {
        co_return; // Clients hang up and fall silent all the time.
    }
}

} // namespace mirror::serve
