// Finds the daemon, and explains why it cannot be reached.

#include "background_task.hpp"
#include "checks.hpp"
#include "mirror/client/env/login.hpp"
#include "mirror/net/http/blocking.hpp"
#include "mirror/net/http/reader.hpp"
#include "mirror/net/tls/certificates.hpp"
#include "mirror/net/tls/openssl.hpp"
#include "mirror/util/error.hpp"
#include "mirror/util/json.hpp"
#include "mirror/util/network.hpp"

#include <fmt/core.h>

namespace mirror::doctor {
namespace {

constexpr std::size_t k_largest_page = 1UL << 20U;
constexpr std::chrono::seconds k_probe_limit{5};

/// The outcome of one GET that finds out what listens at an address. Unlike upstream::Client, a probe follows
/// no redirect, gives up soon, and returns a failure instead of throwing it.
struct Probe {
    enum class Result { answered, unknown_name, refused, unreachable, no_connection, silent, garbled };

    Result result = Result::answered;
    /// The error message, if there was no answer.
    std::string reason{};
    http::Response response{};
    std::string body{};
    util::Error::Cause cause = util::Error::Cause::other;

    bool answered() const { return result == Result::answered; }
    bool succeeded() const { return answered() && response.status == 200; }
    bool connected() const { return answered() || result == Result::silent || result == Result::garbled; }
};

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

std::string login_header(std::string_view name, const util::Url& server) {
    const auto login = env::Login::of(server);
    return login ? fmt::format("{}: {}\r\n", name, login->authorization()) : "";
}

/// Before each step, this sets `probe.result` to what a failure of that step would mean.
http::Task<> send_probe(const util::Url& server, const std::string& path,
                        const std::optional<std::string>& authority, Probe& probe) {
    const auto executor = co_await http::asio::this_coro::executor;
    http::Stream stream{http::Socket(executor)};
    stream.set_time_limit(k_probe_limit);
    const std::function<void(const std::string&)> admit = [&](const std::string&) {
        probe.result = Probe::Result::unreachable;
    };
    probe.result = Probe::Result::unknown_name;
    co_await stream.connect(server.host, server.effective_port(), admit);
    probe.result = Probe::Result::garbled;

    auto host = server.host_and_port();
    if (authority) {
        host = k_test_host;
        const auto request = fmt::format("CONNECT {0}:443 HTTP/1.1\r\nHost: {0}:443\r\n{1}\r\n", host,
                                         login_header("Proxy-Authorization", server));
        co_await stream.write(request);
        http::Reader reader(stream);
        probe.response = co_await reader.read_response(true);
        if (probe.response.status != 200) {
            probe.result = Probe::Result::answered;
            co_return;
        }
        auto session = session_trusting(*authority, host);
        co_await stream.handshake_as_client(std::move(session));
    }
    const auto request = fmt::format("GET {} HTTP/1.1\r\nHost: {}\r\n{}Connection: close\r\n\r\n", path, host,
                                     authority ? "" : login_header("Authorization", server));
    co_await stream.write(request);
    http::Reader reader(stream);
    probe.response = co_await reader.read_response(false);
    while (!reader.is_body_read() && probe.body.size() < k_largest_page) {
        const auto piece = co_await reader.read_body();
        probe.body += piece;
    }
    probe.result = Probe::Result::answered;
}

Probe run_probe(const util::Url& server, const std::string& path,
                const std::optional<std::string>& authority) {
    Probe probe;
    try {
        http::BlockingRunner().run(send_probe(server, path, authority, probe));
    } catch (const util::Error& error) {
        probe.reason = error.what();
        probe.cause = error.cause();
        if (probe.cause == util::Error::Cause::timeout) {
            probe.result = probe.connected() ? Probe::Result::silent : Probe::Result::no_connection;
            probe.reason = fmt::format("nothing came within {} seconds", k_probe_limit.count());
        } else if (probe.result == Probe::Result::unreachable &&
                   probe.cause == util::Error::Cause::connection_refused) {
            probe.result = Probe::Result::refused;
        }
    }
    return probe;
}

/// With `authority` (DER), this uses `server` as a proxy and asks `k_test_host` for the page over TLS,
/// trusting only that certificate.
Probe probe_page(const util::Url& server, const std::string& path,
                 const std::optional<std::string>& authority = {}) {
    // A name lookup cannot be interrupted, so it alone can outlast the stream's time limit.
    BackgroundTask<Probe> task([=](const std::stop_token&) { return run_probe(server, path, authority); });
    return task.result_by(std::chrono::steady_clock::now() + k_probe_limit + std::chrono::seconds(3))
        .value_or(Probe{Probe::Result::unknown_name,
                        fmt::format("cannot look up {}: no name server answers", server.host)});
}

constexpr std::string_view k_error_prefix = "mirror: ";

Finding daemon_failure(std::string message, Remedy remedy) {
    return {"daemon", Verdict::failed, std::move(message), std::move(remedy)};
}

bool is_local_host(const std::string& host) {
    return host == "localhost" || host == "127.0.0.1";
}

/// True if the answer is a refusal or an error from a daemon itself.
bool is_from_mirror(const Probe& probe) {
    return probe.answered() && probe.body.starts_with(k_error_prefix);
}

bool wants_login(const Probe& probe) {
    return is_from_mirror(probe) && probe.response.status == 401;
}

/// Asks for the authority. If that takes a login, `server` gets the one that the shell or ~/.netrc has.
Probe probe_with_login(util::Url& server, const util::Environment& environment) {
    auto probe = probe_page(server, "/ca.pem");
    if (wants_login(probe) && server.user_info.empty()) {
        server.user_info = env::stored_login(server, environment);
        probe = server.user_info.empty() ? probe : probe_page(server, "/ca.pem");
    }
    return probe;
}

/// The status of the answer, or why there was none.
std::string describe_answer(const Probe& probe) {
    if (!probe.answered()) {
        return probe.reason;
    }
    const auto text =
        is_from_mirror(probe) ? util::cut(probe.body, "\n").before.substr(k_error_prefix.size()) : "";
    return without_logins(fmt::format("{} {}{}{}", probe.response.status, probe.response.reason,
                                      text.empty() ? "" : ", ", text));
}

Remedy read_daemon_log() {
    return {"Read the daemon's log on its machine:", {"journalctl -u mirror -n 50"}};
}

Finding explain_refusal(const std::string& where, const Probe& probe) {
    const auto message =
        fmt::format("the mirror at {} refuses this client: {}", where, describe_answer(probe));
    const auto client = util::cut(std::string_view(probe.body).substr(k_error_prefix.size()), " ").before;
    if (!util::Network::parse(client)) {
        return daemon_failure(message, {"Run as that user, or start a daemon of your own."});
    }
    // No command is offered, because --allow with only this address would shut out every other client.
    return daemon_failure(
        message, {fmt::format("Its operator must add {} to the clients that it serves: `allow` in its "
                              "configuration, or --allow. Either replaces the default ranges.",
                              client)});
}

/// Explains why no daemon answered at `server`.
Finding explain_unreachable(const util::Url& server, const Probe& probe,
                            const util::Environment& environment) {
    const auto where = server.host_and_port();
    const auto port = server.effective_port();
    const auto show_listener = fmt::format("sudo ss -ltnp 'sport = :{}'", port);
    switch (probe.result) {
    case Probe::Result::unknown_name:
        return daemon_failure(
            probe.reason,
            {"Check the spelling, or give the daemon's IP address. To see what the name stands for:",
             {"getent hosts " + util::shell_quote(server.host)}});
    case Probe::Result::refused:
        return daemon_failure(
            fmt::format("nothing listens on {}: the connection is refused", where),
            is_local_host(server.host)
                ? Remedy{"Start the daemon. That of `mirror run` ends with its command.",
                         {fmt::format("{} serve --listen 127.0.0.1:{}", own_command(environment), port)}}
                : Remedy{"Start the daemon there. Unless it is told otherwise, it listens only on loopback:",
                         {fmt::format("mirror serve --listen 0.0.0.0:{}", port)}});
    case Probe::Result::unreachable:
    case Probe::Result::no_connection:
        return daemon_failure(probe.result == Probe::Result::unreachable
                                  ? probe.reason
                                  : fmt::format("connecting to {} timed out: {}", where, probe.reason),
                              {"Check the address, and that the machine is up. If a firewall there drops the "
                               "port, open it, such as with:",
                               {fmt::format("sudo ufw allow {}/tcp", port)}});
    case Probe::Result::silent:
        return daemon_failure(
            fmt::format("{} takes the connection but does not answer: {}", where, probe.reason),
            {"The daemon is stopped or overloaded, or another program has the port. On that machine:",
             {show_listener}});
    default:
        break;
    }
    if (wants_login(probe)) {
        return daemon_failure(
            fmt::format("the mirror at {} {}", where,
                        server.user_info.empty() ? "asks for a login" : "refuses the login"),
            {env::login_remedy(server) + " Then set this shell up with it:",
             {fmt::format(R"sh(eval "$(curl -fsS -u NAME http://{}/env.sh)")sh", where)}});
    }
    if (is_from_mirror(probe)) {
        return probe.response.status == 403
                   ? explain_refusal(where, probe)
                   : daemon_failure(fmt::format("the mirror at {} answers {}", where, describe_answer(probe)),
                                    read_daemon_log());
    }
    return daemon_failure(
        fmt::format("what listens on {} is not a mirror: {}", where,
                    probe.result == Probe::Result::garbled
                        ? "it does not speak HTTP"
                        : "for /ca.pem it answers " + describe_answer(probe)),
        {"Check the port, which is 3143 by default. To see on that machine what has this one:",
         {show_listener}});
}

struct NamedProxy {
    std::string variable;
    util::Url url;
};

/// `mirror env` sets this to the daemon's address too. A .bashrc may overwrite the usual proxy variables, but
/// seldom this one.
constexpr const char* k_backup_proxy_variable = "CARGO_HTTP_PROXY";

bool is_set_up(const util::Environment& environment) {
    return !environment.get("MIRROR_CLIENT_FOLDER").empty();
}

bool was_set_up_for(const util::Url& url, const util::Environment& environment) {
    const auto daemon = parse_proxy(environment.get(k_backup_proxy_variable));
    return is_set_up(environment) && daemon && daemon->host_and_port() == url.host_and_port();
}

/// The distinct HTTP proxies in the variables, with the likeliest daemon first.
std::vector<NamedProxy> proxies_in(const util::Environment& environment) {
    util::Strings names = {"https_proxy", "HTTPS_PROXY", "http_proxy",
                           "HTTP_PROXY",  "all_proxy",   "ALL_PROXY"};
    if (is_set_up(environment)) {
        names.emplace_back(k_backup_proxy_variable);
    }
    std::vector<NamedProxy> proxies;
    for (const auto& name : names) {
        const auto url = parse_proxy(environment.get(name));
        if (url && url->scheme == "http" && std::ranges::none_of(proxies, [&](const auto& known) {
                return known.url.host_and_port() == url->host_and_port();
            })) {
            proxies.push_back({name, *url});
        }
    }
    return proxies;
}

/// The CA certificate in an answer for /ca.pem. Empty if the server is not a daemon.
std::string authority_in(const Probe& probe) {
    const auto certificates = probe.succeeded() ? tls::certificates_in(probe.body) : util::Strings();
    return certificates.size() == 1 ? certificates[0] : "";
}

std::optional<Validity> validity_of(const std::string& der) {
    const tls::Certificate certificate(d2i_X509_bio(tls::reading_bio(der).get(), nullptr));
    std::tm from{};
    std::tm until{};
    if (!certificate || ASN1_TIME_to_tm(X509_get0_notBefore(certificate.get()), &from) != 1 ||
        ASN1_TIME_to_tm(X509_get0_notAfter(certificate.get()), &until) != 1) {
        return std::nullopt;
    }
    return Validity{timegm(&from), timegm(&until)};
}

/// Empty for a page that an older daemon lacks.
util::json::object read_api(const util::Url& server, const std::string& path) {
    const auto probe = probe_page(server, path);
    if (probe.answered() && probe.response.status == 404) {
        return {};
    }
    if (!probe.succeeded()) {
        throw util::Error(fmt::format("{}: {}", path, describe_answer(probe)));
    }
    return util::parse_json_object(probe.body);
}

Discovery query_daemon(const util::Url& server, const Probe& first, const util::Environment& environment) {
    Daemon daemon = {server, {server.host_and_port()}, authority_in(first)};
    daemon.clocks = {http::now(), http::parse_date(first.response.headers.get("Date")),
                     validity_of(daemon.authority)};
    for (auto [variable, url] : proxies_in(environment)) {
        if (url.effective_port() == server.effective_port() && url.host != server.host &&
            authority_in(probe_with_login(url, environment)) == daemon.authority) {
            daemon.addresses.push_back(url.host_and_port());
        }
    }
    try {
        const auto clients = read_api(server, "/api/v1/clients");
        daemon.direct = util::JsonFields(clients).strings("direct");
        const auto page = read_api(server, "/api/v1/status");
        const util::JsonFields status(page);
        daemon.serves_test_host = !page.empty();
        if (status.has("disk")) {
            daemon.disk = {status.object("disk").number("total"), status.object("disk").number("free")};
        }
        if (!page.empty() && status.string("mode") != "offline") {
            daemon.upstream = judge_upstream(read_api(server, "/api/v1/failures"), daemon.proxy_url());
        }
        const auto what = page.empty() ? "an older mirror"
                                       : fmt::format("mirror {} in {} mode", status.string("version"),
                                                     status.string("mode"));
        if (status.has("bucket") && !status.object("bucket").flag("up")) {
            return {daemon,
                    {"daemon",
                     Verdict::warning,
                     fmt::format("{} serves only its local copies: {}", daemon.proxy_url(),
                                 util::printable(status.object("bucket").string("problem"))),
                     {"Its operator must bring the bucket back."}}};
        }
        return {daemon,
                {"daemon", Verdict::ok,
                 fmt::format("{} is {}, with the authority {}", daemon.proxy_url(), what,
                             tls::fingerprint(daemon.authority))}};
    } catch (const util::Error& error) {
        return {daemon, daemon_failure(
                            fmt::format("{} is a mirror, but fails on {}", daemon.proxy_url(), error.what()),
                            read_daemon_log())};
    }
}

Discovery find_daemon_in_variables(const util::Environment& environment) {
    std::optional<Finding> first;
    for (auto [variable, url] : proxies_in(environment)) {
        const auto probe = probe_with_login(url, environment);
        if (!authority_in(probe).empty()) {
            return query_daemon(url, probe, environment);
        }
        if (first) {
            continue;
        }
        const bool was_mirror = was_set_up_for(url, environment);
        if (probe.connected() && !is_from_mirror(probe) && !was_mirror) {
            first = {"daemon", Verdict::skipped,
                     fmt::format("{} leads to {}, which is not a mirror; --server names one", variable,
                                 url.host_and_port())};
        } else {
            first = explain_unreachable(url, probe, environment);
            first->message = fmt::format("{} is set, but {}", variable, first->message);
            if (!probe.connected() && !was_mirror) {
                first->remedy.advice =
                    "If that is a proxy of another kind, correct the variable. " + first->remedy.advice;
            }
        }
    }
    return {std::nullopt,
            first.value_or(Finding{"daemon", Verdict::skipped,
                                   "neither https_proxy nor http_proxy leads to one; --server names one"})};
}

} // namespace

std::string Daemon::proxy_with_login() const {
    const auto login = env::Login::of(url);
    return login ? fmt::format("http://{}@{}", login->for_proxy(), url.host_and_port()) : proxy_url();
}

bool Daemon::is_at(std::string_view proxy) const {
    const auto other = parse_proxy(proxy);
    return other && other->scheme == "http" &&
           (util::has(addresses, other->host_and_port()) ||
            (is_local_host(other->host) && is_local_host(url.host) &&
             other->effective_port() == url.effective_port()));
}

bool Daemon::is_bypassed_for(std::string_view host) const {
    const bool is_loopback =
        host == "localhost" || host == "::1" || util::Network::parse("127.0.0.0/8").value().contains(host);
    return is_loopback || util::has(direct, host) || std::ranges::any_of(addresses, [&](const auto& address) {
               return parse_proxy(address).value().host == host;
           });
}

Discovery find_daemon(const Subject& subject) {
    if (!subject.server) {
        return find_daemon_in_variables(subject.environment);
    }
    auto server = *subject.server;
    const auto probe = probe_with_login(server, subject.environment);
    if (authority_in(probe).empty()) {
        return {std::nullopt, explain_unreachable(server, probe, subject.environment)};
    }
    return query_daemon(server, probe, subject.environment);
}

Findings check_logins(const Client& client) {
    Findings findings;
    for (const auto* name : {"https_proxy", "http_proxy", "HTTPS_PROXY", "HTTP_PROXY"}) {
        const auto value = client.environment.get(name);
        if (client.daemon.url.user_info.empty() || !client.daemon.is_at(value)) {
            continue;
        }
        auto proxy = parse_proxy(value).value();
        proxy.user_info = env::login_in_variable(proxy, client.environment, name);
        if (proxy.user_info != client.daemon.url.user_info && wants_login(probe_page(proxy, "/ca.pem"))) {
            findings.push_back({"login", Verdict::failed,
                                fmt::format("{} has {}", name,
                                            proxy.user_info.empty() ? "no login, and the daemon asks for one"
                                                                    : "a login that the daemon refuses"),
                                client.set_up});
        }
    }
    return findings;
}

Finding check_tunnel(const Daemon& daemon) {
    if (!daemon.serves_test_host) {
        return {"https", Verdict::skipped,
                "this daemon cannot be tried without a miss, so tools are judged by their settings"};
    }
    const auto probe = probe_page(daemon.url, "/healthz", daemon.authority);
    if (probe.succeeded()) {
        return {"https", Verdict::ok, "it works through the daemon"};
    }
    auto remedy = read_daemon_log();
    if (probe.answered() && !is_from_mirror(probe)) {
        remedy = {"Something in front of the daemon does not pass CONNECT on. Use the daemon's own address."};
    } else if (probe.cause == util::Error::Cause::untrusted_certificate ||
               probe.cause == util::Error::Cause::invalid_certificate) {
        remedy = {"Unless this clock is wrong, its operator must give it a --ca-cert that is valid, with its "
                  "whole chain."};
    }
    return {"https", Verdict::failed, "it fails through the daemon: " + describe_answer(probe), remedy};
}

} // namespace mirror::doctor
