#include "mirror/net/upstream/loopback_proxy.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/net/http/endpoint.hpp"
#include "mirror/net/http/reader.hpp"
#include "mirror/net/http/writer.hpp"
#include "mirror/net/policy/storage.hpp"
#include "mirror/net/upstream/fetch.hpp"
#include "mirror/util/digest.hpp"

#include <fmt/core.h>

#include <mutex>

namespace mirror::upstream {

struct LoopbackProxy::State {
    std::shared_ptr<const Route> find(const std::string& secret) {
        const std::scoped_lock lock(mutex);
        const auto found = routes.find(secret);
        return found != routes.end() ? found->second : nullptr;
    }

    std::string address;
    std::atomic<std::uint64_t>* steps = nullptr;
    std::mutex mutex;
    std::map<std::string, std::shared_ptr<const Route>> routes;
};

/// One connection from a child program.
class LoopbackProxy::Session {
public:
    static http::Task<> serve(http::Socket socket, std::shared_ptr<State> state) {
        Session session(std::move(socket), *state);
        try {
            for (bool more = true; more;) {
                more = co_await session.serve_one();
            }
        } catch (const util::Error&) {
            co_return; // The child program sees the connection break, and reports it.
        }
    }

private:
    /// A server may need a long time to pack a large repository.
    static constexpr std::chrono::seconds k_longest_silence{900};
    /// Any local user can connect, and must not hold a descriptor for long.
    static constexpr std::chrono::seconds k_time_to_show_secret{10};
    static constexpr std::size_t k_largest_request = 32UL << 20U;

    Session(http::Socket socket, State& state) : m_state(state), m_stream(std::move(socket)) {
        m_stream.set_time_limit(k_time_to_show_secret);
        if (state.steps != nullptr) {
            m_stream.count_steps_in(*state.steps);
        }
    }

    /// Reads the secret and the URL from a request: /SECRET/SCHEME/HOST/PATH, or a proxy's own forms.
    std::optional<util::Url> route(const http::Request& head) {
        if (head.target.starts_with('/')) {
            const auto secret = util::cut(std::string_view(head.target).substr(1), "/");
            const auto scheme = util::cut(secret.after, "/");
            m_secret = secret.before;
            return util::Url::parse_http(fmt::format("{}://{}", scheme.before, scheme.after));
        }
        const auto header = head.headers.get("Proxy-Authorization");
        const auto login = util::from_base64(util::cut(header, " ").after);
        m_secret = util::cut(login, ":").after;
        return util::Url::parse_http(head.method == "CONNECT" ? "https://" + head.target : head.target);
    }

    /// False once the connection has nothing more to serve.
    http::Task<bool> serve_one() {
        const bool has_arrived = co_await m_reader.await_request();
        const auto head = has_arrived ? std::optional(m_reader.take_request()) : std::nullopt;
        if (!head) {
            co_return false;
        }
        const auto url = route(*head);
        m_route = m_state.find(m_secret);
        if (!m_route || !url) {
            const bool is_for_proxy = !head->target.starts_with('/');
            const std::string text = "This port is for mirror's own use.\n";
            co_await refuse(*head, m_route ? 400 : is_for_proxy ? 407 : 403, text);
            co_return false;
        }
        m_stream.set_timeout(k_longest_silence);
        std::optional<Failure> failure;
        std::unique_ptr<Response> response;
        try {
            if (head->method == "CONNECT") {
                co_await tunnel(*url);
                co_return false;
            }
            response = co_await send(*head, *url);
        } catch (const Failure& caught) {
            failure = caught;
        }
        if (failure) {
            const auto text =
                fmt::format("mirror: cannot get {}: {}\n", address::redacted(*url), util::describe(*failure));
            co_await refuse(*head, m_route->on_failure(*url, *failure), text);
            co_return false;
        }
        const bool keeps_alive = co_await relay(*head, *response);
        co_return keeps_alive;
    }

    http::Task<> refuse(const http::Request& head, int status, const std::string& text) {
        http::Response response;
        response.status = status;
        response.headers.add("Content-Type", "text/plain; charset=utf-8");
        if (status == 407) {
            response.headers.add("Proxy-Authenticate", R"(Basic realm="mirror")");
        }
        http::Writer writer(m_stream, head, false);
        co_await writer.send_text(response, text);
        co_await m_stream.close();
    }

    http::Task<> tunnel(const util::Url& site) {
        const auto executor = co_await http::asio::this_coro::executor;
        const std::string no_via;
        http::TunnelEnd server = {http::Socket(executor), {}};
        co_await m_route->client->open_tunnel(site, no_via, server);
        co_await m_stream.write("HTTP/1.1 200 Connection established\r\n\r\n");
        http::TunnelEnd program = {m_stream.release(), m_reader.take_buffered()};
        co_await http::splice(program, server, k_longest_silence, m_state.steps);
    }

    http::Task<std::unique_ptr<Response>> send(const http::Request& head, const util::Url& url) {
        Request request = {head.method, url, policy::end_to_end(head.headers)};
        if (!m_route->may_log_in) {
            request.headers.remove("Authorization");
        }
        request.url.user_info.clear();
        request.on_interim = m_route->on_activity;
        if (head.method == "POST" || head.body_size != 0) {
            request.body.emplace();
        }
        while (!m_reader.is_body_read()) {
            const auto piece = co_await m_reader.read_body();
            if (request.body->append(piece).size() > k_largest_request) {
                throw Failure(413, "the request's body is larger than 32 MiB", {}, Failure::Kind::permanent);
            }
        }
        m_route->on_request(request);
        auto response = co_await m_route->client->send(request);
        m_route->on_activity();
        m_route->on_response(response->head);
        // A redirect must lead the program back here.
        if (const auto next = policy::redirect_target(response->head, url);
            next && head.target.starts_with('/')) {
            require_no_downgrade(url, *next);
            response->head.headers.set("Location", fmt::format("/{}/{}/{}{}", m_secret, next->scheme,
                                                               next->authority(), next->target()));
        }
        co_return response;
    }

    http::Task<bool> relay(const http::Request& request, Response& response) {
        auto head = response.head;
        head.headers = policy::end_to_end(head.headers);
        http::Writer writer(m_stream, request, request.keep_alive);
        co_await writer.begin(head, head.body_size);
        for (bool more = true; more;) {
            const auto piece = co_await response.read();
            more = !piece.empty();
            m_route->on_activity();
            co_await writer.send(piece);
        }
        co_await writer.end();
        co_return writer.keeps_alive();
    }

    State& m_state;
    http::Stream m_stream;
    http::Reader m_reader{m_stream};
    std::string m_secret;
    std::shared_ptr<const Route> m_route;
};

LoopbackProxy::LoopbackProxy(http::Server& server, std::atomic<std::uint64_t>* steps)
    : m_state(std::make_shared<State>()) {
    m_state->steps = steps;
    m_state->address = http::to_string(
        server.listen({http::asio::ip::address_v4::loopback(), 0}, [state = m_state](http::Socket socket) {
            return Session::serve(std::move(socket), state);
        }));
}

LoopbackProxy::Ticket::Ticket(const LoopbackProxy& proxy, Route route)
    : m_state(proxy.m_state), m_secret(util::random_hex(16)) {
    const std::scoped_lock lock(m_state->mutex);
    m_state->routes.emplace(m_secret, std::make_shared<const Route>(std::move(route)));
}

LoopbackProxy::Ticket::~Ticket() {
    const std::scoped_lock lock(m_state->mutex);
    m_state->routes.erase(m_secret);
}

std::string LoopbackProxy::Ticket::proxy_url() const {
    return fmt::format("http://mirror:{}@{}", m_secret, m_state->address);
}

std::string LoopbackProxy::Ticket::prefix_for(std::string_view scheme) const {
    return fmt::format("http://{}/{}/{}/", m_state->address, m_secret, scheme);
}

} // namespace mirror::upstream
