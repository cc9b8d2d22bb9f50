#include "unreachable.hpp"

#include "mirror/util/network.hpp"
#include "shell.hpp"

#include <fmt/core.h>

namespace mirror::doctor {
namespace {

constexpr std::string_view k_daemon_says = "mirror: ";

Finding unreachable(std::string message, Cure cure) {
    return {"daemon", Verdict::failed, std::move(message), std::move(cure)};
}

Finding explain_refusal(const std::string& where, const Probe& probe) {
    const auto message =
        fmt::format("the mirror at {} refuses this client: {}", where, describe_answer(probe));
    const auto client = util::cut(std::string_view(probe.body).substr(k_daemon_says.size()), " ").before;
    if (!util::Network::parse(client)) {
        return unreachable(message, {"Run as that user, or start a daemon of your own."});
    }
    // No command to paste: an --allow of this address alone would shut every other client out.
    return unreachable(message,
                       {fmt::format("Its operator must add {} to the clients that it serves: `allow` in its "
                                    "configuration, or --allow. Either replaces the default ranges.",
                                    client)});
}

} // namespace

bool is_from_mirror(const Probe& probe) {
    return probe.end == Probe::End::answered && probe.body.starts_with(k_daemon_says);
}

std::string describe_answer(const Probe& probe) {
    if (probe.end != Probe::End::answered) {
        return probe.reason;
    }
    const auto text =
        is_from_mirror(probe) ? util::cut(probe.body, "\n").before.substr(k_daemon_says.size()) : "";
    return without_logins(fmt::format("{} {}{}{}", probe.response.status, probe.response.reason,
                                      text.empty() ? "" : ", ", text));
}

Cure read_its_log() {
    return {"Read the daemon's log on its machine:", {"journalctl -u mirror -n 50"}};
}

Finding explain_unreachable(const util::Url& server, const Probe& probe,
                            const util::Environment& environment) {
    const auto where = server.host_and_port();
    const auto port = server.effective_port();
    const bool is_here = server.host == "localhost" || server.host == "127.0.0.1";
    switch (probe.end) {
    case Probe::End::unknown_name:
        return unreachable(
            probe.reason,
            {"Check the spelling, or give the daemon's IP address. To see what the name stands for:",
             {"getent hosts " + util::shell_quote(server.host)}});
    case Probe::End::refused:
        return unreachable(
            fmt::format("nothing listens on {}: the connection is refused", where),
            is_here
                ? Cure{"Start the daemon. That of `mirror run` ends with its command.",
                       {fmt::format("{} serve --listen 127.0.0.1:{}", own_name(environment), port)}}
                : Cure{"Start the daemon there. Unless it is told otherwise, it listens only on loopback:",
                       {fmt::format("mirror serve --listen 0.0.0.0:{}", port)}});
    case Probe::End::unreachable:
    case Probe::End::no_connection:
        return unreachable(probe.end == Probe::End::unreachable
                               ? probe.reason
                               : fmt::format("connecting to {} timed out: {}", where, probe.reason),
                           {"Check the address, and that the machine is up. If a firewall there drops the "
                            "port, open it, such as with:",
                            {fmt::format("sudo ufw allow {}/tcp", port)}});
    case Probe::End::silent:
        return unreachable(
            fmt::format("{} takes the connection but does not answer: {}", where, probe.reason),
            {"The daemon is stopped or overloaded, or another program has the port. On that machine:",
             {fmt::format("sudo ss -ltnp 'sport = :{}'", port)}});
    default:
        break;
    }
    if (is_from_mirror(probe)) {
        return probe.response.status == 403
                   ? explain_refusal(where, probe)
                   : unreachable(fmt::format("the mirror at {} answers {}", where, describe_answer(probe)),
                                 read_its_log());
    }
    return unreachable(fmt::format("what listens on {} is not a mirror: {}", where,
                                   probe.end == Probe::End::garbled
                                       ? "it does not speak HTTP"
                                       : "for /ca.pem it answers " + describe_answer(probe)),
                       {"Check the port, which is 3143 by default. To see on that machine what has this one:",
                        {fmt::format("sudo ss -ltnp 'sport = :{}'", port)}});
}

} // namespace mirror::doctor
