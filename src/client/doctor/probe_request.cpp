#include "probe_request.hpp"

#include "mirror/net/http/blocking.hpp"
#include "mirror/net/http/reader.hpp"

#include <fmt/core.h>

namespace mirror::doctor {
namespace {

constexpr std::size_t k_largest_page = 1UL << 20U;

tls::Session session_trusting(const std::string& authority, const std::string& site) {
    const auto context = tls::make_context(TLS_client_method());
    const tls::Certificate root(d2i_X509_bio(tls::reading_bio(authority).get(), nullptr));
    auto* roots = SSL_CTX_get_cert_store(context.get());
    // A site's own authority may be an intermediate one.
    tls::require(root && X509_STORE_add_cert(roots, root.get()) == 1 &&
                     X509_STORE_set_flags(roots, X509_V_FLAG_PARTIAL_CHAIN) == 1,
                 "trust an authority");
    SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
    tls::Session session(SSL_new(context.get()));
    tls::require(session && SSL_set1_host(session.get(), site.c_str()) == 1, "start TLS");
    return session;
}

http::Task<> inquire(const ProbeRequest& question, Probe& probe) {
    const auto executor = co_await http::asio::this_coro::executor;
    http::Stream stream{http::Socket(executor)};
    stream.set_time_limit(question.limit);
    const std::function<void(const std::string&)> admit = [&](const std::string&) {
        probe.end = Probe::End::unreachable;
    };
    probe.end = Probe::End::unknown_name; // At each step, what a failure would mean.
    co_await stream.connect(question.server.host, question.server.effective_port(), admit);
    probe.end = Probe::End::garbled;

    auto host = question.server.host_and_port();
    if (!question.site.empty()) {
        host = question.site;
        const auto request = fmt::format("CONNECT {0}:443 HTTP/1.1\r\nHost: {0}:443\r\n\r\n", host);
        co_await stream.write(request);
        http::Reader reader(stream);
        probe.response = co_await reader.read_response(true);
        if (probe.response.status != 200) {
            probe.end = Probe::End::answered;
            co_return;
        }
        auto session = session_trusting(question.authority, question.site);
        co_await stream.handshake_as_client(std::move(session));
    }
    const auto request =
        fmt::format("GET {} HTTP/1.1\r\nHost: {}\r\nConnection: close\r\n\r\n", question.path, host);
    co_await stream.write(request);
    http::Reader reader(stream);
    probe.response = co_await reader.read_response(false);
    while (!reader.is_body_read() && probe.body.size() < k_largest_page) {
        const auto piece = co_await reader.read_body();
        probe.body += piece;
    }
    probe.end = Probe::End::answered;
}

} // namespace

Probe send_probe(const ProbeRequest& question) {
    Probe probe;
    try {
        http::BlockingRunner().run(inquire(question, probe));
    } catch (const util::Error& error) {
        probe.reason = error.what();
        probe.cause = error.cause();
        if (probe.cause == util::Error::Cause::timeout) {
            probe.end = probe.connected() ? Probe::End::silent : Probe::End::no_connection;
            probe.reason = fmt::format("nothing came within {} seconds", question.limit.count());
        } else if (probe.end == Probe::End::unreachable &&
                   probe.cause == util::Error::Cause::connection_refused) {
            probe.end = Probe::End::refused;
        }
    }
    return probe;
}

} // namespace mirror::doctor
