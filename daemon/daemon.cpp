#include "daemon.hpp"

#include "log.hpp"
#include "mirror/git/program.hpp"
#include "mirror/serve/admin/pages.hpp"
#include "mirror/serve/cache/engine.hpp"
#include "mirror/serve/offline/mode.hpp"
#include "mirror/serve/session.hpp"
#include "mirror/store/authority.hpp"
#include "mirror/store/scratch.hpp"
#include "miss_recorder.hpp"
#include "peer_user.hpp"

#include <fmt/core.h>

#include <unistd.h>

namespace mirror::daemon {
namespace {

std::optional<std::string> refusal(const Settings& settings, const http::Endpoint& client,
                                   const http::Endpoint& self) {
    if (const auto address = client.address().to_string(); !util::any_contains(settings.allow, address)) {
        return fmt::format("{} may not use this mirror; its operator can add it with --allow", address);
    }
    if (settings.is_private) {
        if (const auto user = peer_user(client, self); user != geteuid() && user != 0U) {
            return "this mirror belongs to another user's `mirror run`";
        }
    }
    return std::nullopt;
}

/// One command seldom clones the same thing twice.
std::uint64_t room_for_git(const Settings& settings) {
    constexpr std::uint64_t k_usual = 4ULL << 30U;
    const auto usual = settings.is_caching ? std::min(k_usual, settings.cache.max_size / 10) : k_usual;
    return settings.is_private ? 0 : settings.pack_cache.value_or(usual);
}

/// A missing snapshot or a missing git should show at the start, not on some later request.
void require_servable(store::Store& store, const Settings& settings) {
    try {
        for (const auto& slot : settings.scope) {
            store.index.require(slot);
        }
    } catch (const util::Error& error) {
        throw settings.scope_where.empty() ? error : error.about(settings.scope_where);
    }
    if (store.index.has_repositories(settings.scope)) {
        git::program();
    }
}

} // namespace

/// In the order of their making, so that the server stops before anything that it uses goes.
class Daemon::Parts {
public:
    Parts(store::Store& own_store, const Settings& settings)
        : store(own_store), started_with(settings),
          log(settings.is_private ? Log::Style::guest : settings.log_style,
              [this] { statistics.count_warning(); }),
          scratch(store.layout), misses(store, log),
          server(settings.threads,
                 [this](const std::exception& error) { log.problem(util::describe(error)); }) {
        if (!settings.is_private) { // A private daemon's command uses the store before and after it.
            store.cache.database.tolerate_damage([this](const util::Error& error) {
                log.problem(util::describe(error.about("the cache is not used")));
            });
        }
        services.emplace(serve::Services{server, traffic, [this] { return current(); },
                                         [this](const auto& served) {
                                             statistics.count(served);
                                             log.served(served);
                                         },
                                         [this](const auto& miss) { misses.add(miss); },
                                         [this](const auto& problem) { log.problem(problem); }});
    }

    ~Parts() {
        if (engine) {
            engine->stop();
        }
    }

    std::shared_ptr<const serve::Configuration> current() {
        const std::scoped_lock lock(mutex);
        return configuration;
    }

    void configure(const Settings& settings) {
        require_servable(store, settings);
        auto next = std::make_shared<serve::Configuration>();
        next->authority = settings.ca_key.empty()
                              ? store::load_authority(store.layout)
                              : std::make_shared<tls::Authority>(settings.ca_certificate, settings.ca_key);
        next->refusal = [settings](const auto& client, const auto& self) {
            return refusal(settings, client, self);
        };
        next->refusal_blocks = settings.is_private;
        next->recent = std::make_shared<serve::RecentReplies>(store);
        next->limits = settings.limits;
        next->tunnels = settings.tunnels;
        const auto handlers = make_handlers(settings, next->authority->certificate());
        next->dispatcher =
            std::make_shared<serve::Dispatcher>(server, handlers, make_mode(settings, handlers));
        if (settings.is_caching) {
            next->connect_ports = settings.cache.upstream.connect_ports;
            next->connect_ports.push_back(443);
        }
        git.set_room(room_for_git(settings));
        const std::scoped_lock lock(mutex);
        configuration = std::move(next);
    }

    void listen(serve::Port port, const std::vector<http::Endpoint>& wanted, std::vector<util::File> passed) {
        const auto handler = [this, port](http::Socket socket) {
            return serve::serve_connection(std::move(socket), port, *services);
        };
        for (std::size_t i = 0; i < (passed.empty() ? wanted.size() : passed.size()); ++i) {
            endpoints.push_back(passed.empty() ? server.listen(wanted[i], handler)
                                               : server.adopt(std::move(passed[i]), handler));
            if (port == serve::Port::proxy) {
                urls.push_back(util::Url::parse("http://" + http::to_string(endpoints.back())).value());
            } else {
                log.note("listening for transparent clients on " + http::to_string(endpoints.back()));
            }
        }
    }

    store::Store& store;
    const Settings started_with;
    /// For Via headers.
    const std::string name = "mirror-" + util::random_hex(6);
    admin::Statistics statistics;
    Log log;
    store::Scratch scratch;
    MissRecorder misses;
    serve::Traffic traffic;
    std::optional<cache::Engine> engine;
    std::mutex mutex;
    std::shared_ptr<const serve::Configuration> configuration;
    std::optional<serve::Services> services;

    std::optional<serve::Services> enclosed_services;
    std::vector<http::Endpoint> endpoints;
    std::vector<util::Url> urls;
    http::Server server;
    serve::UploadPack git{server, scratch.path(),
                          [this](const util::Error& error) { log.problem(util::describe(error)); }};

private:
    std::shared_ptr<serve::Handlers> make_handlers(const Settings& settings, const std::string& authority) {
        const serve::Holdings holdings = {store, settings.scope,
                                          settings.is_caching || settings.scope.empty()};
        const auto* mode = settings.is_caching ? "cache" : "offline";
        auto pages =
            admin::make_pages({holdings, statistics, traffic, scratch.path(), authority, settings.direct,
                               settings.make_mode ? "record" : mode,
                               settings.is_caching ? std::optional(settings.cache.max_size) : std::nullopt});
        return std::make_shared<serve::Handlers>(settings.make_mode ? serve::Holdings::none(store) : holdings,
                                                 scratch.path(), git, std::move(pages));
    }

    std::unique_ptr<serve::Mode> make_mode(const Settings& settings,
                                           const std::shared_ptr<serve::Handlers>& handlers) {
        if (settings.make_mode) {
            return settings.make_mode(server, handlers);
        }
        if (!settings.is_caching) {
            return offline::make_mode(server, handlers);
        }
        if (!engine) {
            engine.emplace(store, server, scratch.path(), traffic.steps, services->on_problem);
        }
        auto client_settings = settings.cache.upstream;
        client_settings.name = name;
        client_settings.transfers = &traffic.from_upstream;
        return engine->make_mode(settings.cache, upstream::make_client(std::move(client_settings)), handlers);
    }
};

Daemon::Daemon(store::Store& store, const Settings& settings, PassedSockets sockets)
    : m_parts(std::make_unique<Parts>(store, settings)) {
    m_parts->configure(settings);
    m_parts->listen(serve::Port::proxy, settings.listen, std::move(sockets.proxy));
    m_parts->listen(serve::Port::transparent, settings.transparent, std::move(sockets.transparent));
    m_parts->server.start();
}

Daemon::~Daemon() = default;

void Daemon::reload(const Settings& settings) {
    m_parts->configure(settings);
    m_parts->log.note("reloaded the configuration");
    const auto& first = m_parts->started_with;
    if (settings.listen != first.listen || settings.transparent != first.transparent ||
        settings.threads != first.threads || settings.store != first.store ||
        settings.log_style != first.log_style) {
        warn("listen, transparent, threads, store and log_format change only with a restart");
    }
}

void Daemon::stop_listening() {
    for (const auto& endpoint : m_parts->endpoints) {
        m_parts->server.stop_listening(endpoint);
    }
}

void Daemon::serve_enclosed(PassedSockets sockets) {
    auto open = std::make_shared<serve::Configuration>(*m_parts->current());
    open->refusal = [](const auto&, const auto&) { return std::nullopt; };
    auto& services = m_parts->enclosed_services.emplace(*m_parts->services);
    services.configuration = [open] { return open; };
    for (const auto port : {serve::Port::proxy, serve::Port::transparent}) {
        for (auto& listening : port == serve::Port::proxy ? sockets.proxy : sockets.transparent) {
            m_parts->server.adopt(std::move(listening), [port, &services](http::Socket socket) {
                return serve::serve_connection(std::move(socket), port, services);
            });
        }
    }
}

const std::vector<util::Url>& Daemon::urls() const {
    return m_parts->urls;
}

std::string Daemon::authority() const {
    return m_parts->current()->authority->certificate();
}

const util::Path& Daemon::scratch() const {
    return m_parts->scratch.path();
}

std::vector<model::Miss> Daemon::misses() const {
    return m_parts->misses.seen();
}

const serve::Traffic& Daemon::traffic() const {
    return m_parts->traffic;
}

bool Daemon::is_responsive(std::chrono::milliseconds patience) {
    return m_parts->server.is_responsive(patience);
}

void Daemon::note(const std::string& message) {
    m_parts->log.note(message);
}

void Daemon::warn(const std::string& message) {
    m_parts->log.problem(message);
}

} // namespace mirror::daemon
