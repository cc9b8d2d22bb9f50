#include "daemon.hpp"

#include "mirror/net/tls/certificates.hpp"
#include "mirror/net/tls/openssl.hpp"
#include "mirror/util/json.hpp"
#include "mirror/util/network.hpp"
#include "probe.hpp"
#include "shell.hpp"
#include "unreachable.hpp"

#include <fmt/core.h>

namespace mirror::doctor {
namespace {

struct NamedProxy {
    std::string variable;
    util::Url url;
};

/// A .bashrc may set the usual variables anew, but seldom this one, which the set-up also gives the daemon's
/// address.
constexpr const char* k_set_up_witness = "CARGO_HTTP_PROXY";

bool is_set_up(const util::Environment& environment) {
    return !environment.get("MIRROR_CLIENT_FOLDER").empty();
}

bool was_set_up_for(const util::Url& url, const util::Environment& environment) {
    const auto daemon = parse_proxy(environment.get(k_set_up_witness));
    return is_set_up(environment) && daemon && daemon->host_and_port() == url.host_and_port();
}

/// Each address once, the most telling first.
std::vector<NamedProxy> proxies_in(const util::Environment& environment) {
    util::Strings names = {"https_proxy", "HTTPS_PROXY", "http_proxy",
                           "HTTP_PROXY",  "all_proxy",   "ALL_PROXY"};
    if (is_set_up(environment)) {
        names.emplace_back(k_set_up_witness);
    }
    std::vector<NamedProxy> proxies;
    for (const auto& name : names) {
        const auto url = parse_proxy(environment.get(name));
        if (url && url->scheme == "http" &&
            std::none_of(proxies.begin(), proxies.end(), [&](const auto& known) {
                return known.url.host_and_port() == url->host_and_port();
            })) {
            proxies.push_back({name, *url});
        }
    }
    return proxies;
}

/// Empty unless a daemon gave this answer for /ca.pem.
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
    if (probe.end == Probe::End::answered && probe.response.status == 404) {
        return {};
    }
    if (!probe.succeeded()) {
        throw util::Error(fmt::format("{}: {}", path, describe_answer(probe)));
    }
    return util::parse_json_object(probe.body);
}

Visit get_to_know(const util::Url& server, const Probe& first, const util::Environment& environment) {
    Daemon daemon = {server, {server.host_and_port()}, authority_in(first)};
    daemon.clocks = {http::now(), http::parse_date(first.response.headers.get("Date")),
                     validity_of(daemon.authority)};
    for (const auto& [variable, url] : proxies_in(environment)) {
        if (url.effective_port() == server.effective_port() && url.host != server.host &&
            authority_in(probe_page(url, "/ca.pem")) == daemon.authority) {
            daemon.addresses.push_back(url.host_and_port());
        }
    }
    const auto where = "http://" + server.host_and_port();
    try {
        const auto clients = read_api(server, "/api/v1/clients");
        daemon.direct = util::JsonFields(clients).strings("direct");
        const auto page = read_api(server, "/api/v1/status");
        const util::JsonFields status(page);
        daemon.takes_trials = !page.empty();
        if (status.has("disk")) {
            daemon.disk = {status.object("disk").number("total"), status.object("disk").number("free")};
        }
        const auto what = page.empty() ? "an older mirror"
                                       : fmt::format("mirror {} in {} mode", status.string("version"),
                                                     status.string("mode"));
        return {daemon,
                {"daemon", Verdict::ok,
                 fmt::format("{} is {}, with the authority {}", where, what,
                             tls::fingerprint(daemon.authority))}};
    } catch (const util::Error& error) {
        return {daemon,
                {"daemon", Verdict::failed,
                 fmt::format("{} is a mirror, but fails on {}", where, error.what()), read_its_log()}};
    }
}

Visit follow_variables(const util::Environment& environment) {
    std::optional<Finding> first;
    for (const auto& [variable, url] : proxies_in(environment)) {
        const auto probe = probe_page(url, "/ca.pem");
        if (!authority_in(probe).empty()) {
            return get_to_know(url, probe, environment);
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
                first->cure.advice =
                    "If that is a proxy of another kind, correct the variable. " + first->cure.advice;
            }
        }
    }
    return {std::nullopt,
            first.value_or(Finding{"daemon", Verdict::skipped,
                                   "neither https_proxy nor http_proxy leads to one; --server names one"})};
}

bool is_loopback(std::string_view host) {
    return host == "localhost" || host == "::1" || util::Network::parse("127.0.0.0/8").value().contains(host);
}

} // namespace

bool Daemon::is_at(std::string_view proxy) const {
    const auto other = parse_proxy(proxy);
    const auto is_local = [](const std::string& host) { return host == "localhost" || host == "127.0.0.1"; };
    return other && other->scheme == "http" &&
           (util::has(addresses, other->host_and_port()) ||
            (is_local(other->host) && is_local(url.host) && other->effective_port() == url.effective_port()));
}

bool Daemon::is_bypassed_for(std::string_view host) const {
    return is_loopback(host) || util::has(direct, host) ||
           std::any_of(addresses.begin(), addresses.end(),
                       [&](const auto& address) { return parse_proxy(address).value().host == host; });
}

Visit find_daemon(const Subject& subject) {
    if (!subject.server) {
        return follow_variables(subject.environment);
    }
    const auto probe = probe_page(*subject.server, "/ca.pem");
    if (authority_in(probe).empty()) {
        return {std::nullopt, explain_unreachable(*subject.server, probe, subject.environment)};
    }
    return get_to_know(*subject.server, probe, subject.environment);
}

Finding check_tunnel(const Daemon& daemon) {
    if (!daemon.takes_trials) {
        return {"https", Verdict::skipped,
                "this daemon cannot be tried without a miss, so tools are judged by their settings"};
    }
    const auto probe = probe_tunnel(daemon.url, daemon.authority);
    if (probe.succeeded()) {
        return {"https", Verdict::ok, "it works through the daemon"};
    }
    const auto message = "it fails through the daemon: " + describe_answer(probe);
    if (probe.end == Probe::End::answered && !is_from_mirror(probe)) {
        return {"https",
                Verdict::failed,
                message,
                {"Something in front of the daemon does not pass CONNECT on. Use the daemon's own address."}};
    }
    if (probe.cause == util::Error::Cause::untrusted_certificate) {
        return {"https",
                Verdict::failed,
                message,
                {"Unless this clock is wrong, its operator must give it a --ca-cert that is valid, with its "
                 "whole chain."}};
    }
    return {"https", Verdict::failed, message, read_its_log()};
}

} // namespace mirror::doctor
