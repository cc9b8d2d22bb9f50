#include "mirror/net/fetch/gate.hpp"

#include "exchange.hpp"
#include "mirror/net/fetch/proxy_settings.hpp"
#include "mirror/net/http/reader.hpp"
#include "mirror/net/http/server.hpp"
#include "mirror/net/http/splice.hpp"
#include "mirror/util/digest.hpp"

#include <fmt/core.h>

namespace mirror::fetch {
namespace {

/// A large repository may take its server long to pack. Git and pip notice a stall sooner by themselves.
constexpr std::chrono::seconds k_longest_silence{900};
constexpr std::size_t k_largest_request = 32UL << 20U;
constexpr std::string_view k_established = "HTTP/1.1 200 Connection established\r\n\r\n";

std::string refusal(int status) {
    return fmt::format("HTTP/1.1 {} {}\r\nProxy-Authenticate: Basic realm=\"mirror\"\r\nContent-Length: 0\r\n"
                       "Connection: close\r\n\r\n",
                       status, http::standard_reason(status));
}

void remove_hop_headers(http::Headers& headers) {
    for (const auto* name :
         {"Connection", "Keep-Alive", "Proxy-Authorization", "Proxy-Connection", "Transfer-Encoding"}) {
        headers.remove(name);
    }
}

/// One connection, which carries one tunnel or one plain request.
class Passage {
public:
    explicit Passage(http::Socket socket)
        : m_site(http::Socket(socket.get_executor())), m_client(std::move(socket)), m_reader(m_client) {}

    http::Task<> run(const util::Environment& user, const std::string& login,
                     const Gate::OnFailure& on_failure) {
        const auto head = co_await m_reader.read_request();
        if (!head) {
            co_return;
        }
        const bool is_tunnel = head->method == "CONNECT";
        const auto url = util::Url::parse_http(is_tunnel ? "https://" + head->target : head->target);
        int status = 0;
        if (head->headers.get("Proxy-Authorization") != login) { // Other users share this loopback.
            status = 407;
        } else if (!url ||
                   (!is_tunnel && (url->is_https() || (head->method != "GET" && head->method != "POST")))) {
            status = 400;
        } else {
            m_request.url = *url;
            m_request.anonymous = true;
            status = co_await reach(user, on_failure);
        }
        if (status != 0) {
            const auto reply = refusal(status);
            co_await m_client.write(reply);
            co_await m_client.close();
        } else if (is_tunnel) {
            co_await tunnel();
        } else {
            co_await pass_request(*head);
            co_await pass_response();
        }
    }

private:
    /// Returns the status to refuse with, or 0.
    http::Task<int> reach(const util::Environment& user, const Gate::OnFailure& on_failure) {
        int status = 0;
        try {
            m_proxy = proxy_for(m_request.url, user);
            co_await connect(m_site, m_request, m_proxy);
            if (m_proxy && m_request.url.is_https()) {
                co_await open_tunnel(m_site, m_request.url, *m_proxy);
            }
            m_site.set_timeout(k_longest_silence);
        } catch (const util::Error& error) {
            on_failure(error.about(m_request.url.authority()));
            status = error.kind() == util::Error::Kind::transient ? 502 : 403;
        }
        co_return status;
    }

    http::Task<> tunnel() {
        co_await m_client.write(k_established);
        http::End client = {m_client.release(), m_reader.take_buffered()};
        http::End site = {m_site.release(), {}};
        co_await http::splice(client, site, k_longest_silence);
    }

    http::Task<> pass_request(const http::Request& head) {
        m_request.headers = head.headers;
        remove_hop_headers(m_request.headers);
        for (const auto* name : {"Host", "Authorization", "Content-Length", "Expect"}) {
            m_request.headers.remove(name);
        }
        if (head.method == "POST") {
            m_request.body.emplace();
        }
        while (m_request.body && !m_reader.is_body_read()) {
            const auto piece = co_await m_reader.read_body();
            if (m_request.body->append(piece).size() > k_largest_request) {
                throw util::Error("the request is too large");
            }
        }
        const auto bytes = serialize(m_request, m_proxy);
        co_await m_site.write(bytes);
    }

    /// A body of no stated length goes in chunks, so that a cut shows.
    http::Task<> pass_response() {
        http::Reader reader(m_site);
        auto response = co_await reader.read_response(false);
        const bool in_chunks = !response.body_size && !reader.is_body_read();
        remove_hop_headers(response.headers);
        response.headers.set("Connection", "close");
        if (in_chunks) {
            response.headers.set("Transfer-Encoding", "chunked");
        }
        auto bytes = fmt::format("HTTP/1.1 {} {}\r\n{}", response.status, response.reason,
                                 response.headers.serialize());
        co_await m_client.write(bytes);
        while (!reader.is_body_read()) {
            const auto piece = co_await reader.read_body();
            bytes = in_chunks && !piece.empty() ? fmt::format("{:x}\r\n{}\r\n", piece.size(), piece)
                                                : std::string(piece);
            co_await m_client.write(bytes);
        }
        bytes = in_chunks ? "0\r\n\r\n" : "";
        co_await m_client.write(bytes);
        co_await m_client.close();
    }

    http::Stream m_site;
    http::Stream m_client;
    http::Reader m_reader;
    Request m_request;
    std::optional<util::Url> m_proxy;
};

} // namespace

class Gate::State {
public:
    http::Task<> serve(http::Socket socket) const {
        Passage passage(std::move(socket));
        const auto header = http::basic_authorization(login);
        co_await passage.run(user, header, on_failure);
    }

    util::Environment user;
    util::Path home;
    OnFailure on_failure;
    std::string login = "mirror:" + util::random_hex(16);
    std::string address{};
    /// Last, so that it stops first. A broken connection is for the program on it to report.
    http::Server server{1, [](const std::exception&) {}};
};

Gate::Gate(util::Environment user, util::Path home, OnFailure on_failure)
    : m_state(std::make_unique<State>()) {
    auto& state = *m_state;
    state.user = std::move(user);
    state.home = std::move(home);
    state.on_failure = std::move(on_failure);
    state.address = http::to_string(
        state.server.listen({http::asio::ip::address_v4::loopback(), 0},
                            [&state](http::Socket socket) { return state.serve(std::move(socket)); }));
    state.server.start();
}

Gate::~Gate() = default;

util::Environment Gate::environment() const {
    const auto& user = m_state->user;
    util::Environment result;
    const auto set = [&](std::string_view name, const std::string& value) {
        if (!value.empty()) {
            result.set(name, value);
        }
    };
    for (const auto* name :
         {"PATH", "LD_LIBRARY_PATH", "TMPDIR", "GIT_EXEC_PATH", "SSL_CERT_FILE", "SSL_CERT_DIR",
          "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAPATH", "PIP_CERT"}) {
        set(name, user.get(name));
    }
    set("GIT_SSL_CAINFO",
        user.first_of({"GIT_SSL_CAINFO", "SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"}));
    for (const auto* name : {"http_proxy", "https_proxy"}) {
        set(name, fmt::format("http://{}@{}", m_state->login, m_state->address));
    }
    set("GIT_HTTP_PROXY_AUTHMETHOD", "basic");
    // Left unset, these would lead to the user's own .netrc and Kerberos tickets.
    set("HOME", m_state->home.string());
    set("KRB5CCNAME", (m_state->home / "no-tickets").string());
    // Pip may run git too. Its other transports would go round the gate.
    set("GIT_ALLOW_PROTOCOL", "https:http");
    set("GIT_CONFIG_NOSYSTEM", "1");
    set("GIT_TERMINAL_PROMPT", "0");
    return result;
}

} // namespace mirror::fetch
