#include "exchange.hpp"

#include "mirror/address/inner.hpp"
#include "mirror/net/http/reader.hpp"
#include "mirror/util/jobs.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <fmt/core.h>

namespace mirror::fetch {
namespace {

constexpr std::chrono::seconds k_connect_timeout{20};
constexpr std::chrono::seconds k_stall_timeout{60};

void add_proxy_credentials(http::Headers& headers, const util::Url& proxy) {
    if (!proxy.user_info.empty()) {
        headers.set("Proxy-Authorization", http::basic_authorization(util::percent_decode(proxy.user_info)));
    }
}

void require_public(const std::string& host) {
    if (address::is_inner_host(host)) {
        throw util::Error(
            fmt::format(
                "{} is a loopback, link-local or private address, which an anonymous manifest may not reach",
                host),
            "If you trust the entry, move it to a manifest without anonymous = true.");
    }
}

http::Task<> converse(http::Socket socket, const Exchange& exchange, tls::Trust& trust) {
    const auto& url = exchange.request.url;
    http::Stream stream(std::move(socket));
    co_await connect(stream, exchange.request, exchange.proxy);
    if (url.is_https()) {
        if (exchange.proxy) {
            co_await open_tunnel(stream, url, *exchange.proxy);
        }
        auto session = trust.session_for(url.host);
        co_await stream.handshake_as_client(std::move(session));
    }

    const auto request = serialize(exchange.request, exchange.proxy);
    co_await stream.write(request);
    http::Reader reader(stream);
    const auto response = co_await reader.read_response(false);
    const auto sink = exchange.on_response(response);
    while (sink && !reader.is_body_read()) {
        const auto piece = co_await reader.read_body();
        sink(piece);
    }
}

} // namespace

http::Task<> connect(http::Stream& stream, const Request& request, const std::optional<util::Url>& proxy) {
    std::function<void(const std::string&)> admit = [](const std::string&) {};
    if (request.anonymous) {
        require_public(request.url.host);
        if (!proxy) { // Otherwise names are the proxy's to resolve.
            admit = require_public;
        }
    }
    const auto& first_hop = proxy ? *proxy : request.url;
    stream.set_timeout(k_connect_timeout);
    co_await stream.connect(first_hop.host, first_hop.effective_port(), admit);
    stream.set_timeout(k_stall_timeout);
}

http::Task<> open_tunnel(http::Stream& stream, const util::Url& url, const util::Url& proxy) {
    http::Headers headers;
    headers.add("Host", url.host_and_port());
    add_proxy_credentials(headers, proxy);
    const auto request = fmt::format("CONNECT {} HTTP/1.1\r\n{}", url.host_and_port(), headers.serialize());
    co_await stream.write(request);
    http::Reader reader(stream);
    const auto response = co_await reader.read_response(true);
    if (response.status / 100 != 2) {
        throw util::Error(fmt::format("the proxy {} answered {} {}", proxy.host_and_port(), response.status,
                                      response.reason),
                          response.status == 407 ? "Set https_proxy to http://USER:PASSWORD@HOST:PORT." : "",
                          response.status >= 500 ? util::Error::Kind::transient
                                                 : util::Error::Kind::permanent);
    }
}

std::string serialize(const Request& request, const std::optional<util::Url>& proxy) {
    const bool through_proxy = proxy && !request.url.is_https();
    auto headers = request.headers;
    headers.set("Connection", "close");
    if (through_proxy) {
        add_proxy_credentials(headers, *proxy);
    }
    if (request.body) {
        headers.set("Content-Length", std::to_string(request.body->size()));
    }
    return fmt::format("{} {} HTTP/1.1\r\nHost: {}\r\n{}{}", request.body ? "POST" : "GET",
                       through_proxy ? request.url.str() : request.url.target(), request.url.authority(),
                       headers.serialize(), request.body.value_or(""));
}

void perform(const Exchange& exchange, tls::Trust& trust, const std::stop_token& stop) {
    http::asio::io_context loop(1);
    std::exception_ptr failure;
    http::asio::co_spawn(loop, converse(http::Socket(loop), exchange, trust),
                         [&](std::exception_ptr error) { failure = std::move(error); });
    const std::stop_callback on_stop(stop, [&] { loop.stop(); });
    loop.run();
    util::throw_if_stopped(stop);
    if (failure) {
        std::rethrow_exception(failure);
    }
}

} // namespace mirror::fetch
