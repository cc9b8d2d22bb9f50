#include "daemon.hpp"

#include "authority.hpp"
#include "log.hpp"
#include "mirror/git/program.hpp"
#include "mirror/proxy/session.hpp"
#include "mirror/store/scratch.hpp"
#include "miss_recorder.hpp"
#include "peer_user.hpp"

#include <fmt/core.h>

#include <unistd.h>

namespace mirror::daemon {
namespace {

http::Endpoint parse_endpoint(std::string_view text) {
    const auto colon = text.rfind(':');
    const auto port = util::parse_number(text.substr(colon + 1));
    auto host = text.substr(0, colon);
    if (util::consume_prefix(host, "[")) {
        util::consume_suffix(host, "]");
    }
    boost::system::error_code error;
    const auto address = http::asio::ip::make_address(host == "localhost" ? "127.0.0.1" : host, error);
    if (error || colon == std::string_view::npos || !port || *port > UINT16_MAX) {
        throw util::Error(fmt::format("cannot listen on \"{}\": it is not an IP address with a port", text),
                          "Write it as 127.0.0.1:3143, as 0.0.0.0:3143 for the whole LAN, or as [::]:3143.",
                          util::Error::Kind::usage);
    }
    return {address, static_cast<std::uint16_t>(*port)};
}

std::optional<std::string> refusal(const Settings& settings, const http::Endpoint& client,
                                   const http::Endpoint& self) {
    const auto address = client.address().to_string();
    if (std::none_of(settings.allow.begin(), settings.allow.end(),
                     [&](const auto& range) { return range.contains(address); })) {
        return fmt::format("{} may not use this mirror; its operator can add it with --allow", address);
    }
    if (settings.is_private) {
        if (const auto user = peer_user(client, self); user != geteuid() && user != 0U) {
            return "this mirror belongs to another user's `mirror run`";
        }
    }
    return std::nullopt;
}

/// A missing snapshot or a missing git should show at the start, not on some later request.
void require_servable(store::Store& store, const store::Scope& scope) {
    for (const auto& slot : scope) {
        store.index.require(slot);
    }
    if (store.index.has_repositories(scope)) {
        git::program();
    }
}

} // namespace

/// In the order of their making, so that the server stops before anything that it uses goes.
class Daemon::Parts {
public:
    Parts(store::Store& store, Settings chosen)
        : settings(std::move(chosen)), log(settings.is_private ? Log::Style::guest : Log::Style::service),
          scratch(store.layout), authority(authority_folder(store.layout)), misses(store, log),
          responder(store, settings.scope, scratch.path(), authority.certificate()),
          server(
              settings.threads,
              [this](http::Socket socket) { return proxy::serve_connection(std::move(socket), *services); },
              [this](const std::exception& error) { log.problem(util::describe(error)); }) {
        services.emplace(proxy::Services{
            server, responder, authority,
            [this](const auto& client, const auto& self) { return refusal(settings, client, self); },
            [this](const auto& served) { log.served(served); },
            [this](const auto& miss) { misses.add(miss); },
            [this](const auto& problem) { log.problem(problem); }});
        for (const auto& text : settings.listen) {
            urls.push_back(
                util::Url::parse("http://" + http::to_string(server.listen(parse_endpoint(text)))).value());
        }
        server.start();
    }

    Settings settings;
    Log log;
    store::Scratch scratch;
    tls::Authority authority;
    MissRecorder misses;
    proxy::Responder responder;
    std::optional<proxy::Services> services;
    std::vector<util::Url> urls;
    http::Server server;
};

Daemon::Daemon(store::Store& store, Settings settings) {
    require_servable(store, settings.scope);
    m_parts = std::make_unique<Parts>(store, std::move(settings));
}

Daemon::~Daemon() = default;

const std::vector<util::Url>& Daemon::urls() const {
    return m_parts->urls;
}

const std::string& Daemon::authority() const {
    return m_parts->authority.certificate();
}

const util::Path& Daemon::scratch() const {
    return m_parts->scratch.path();
}

std::vector<store::Miss> Daemon::misses() const {
    return m_parts->misses.seen();
}

} // namespace mirror::daemon
