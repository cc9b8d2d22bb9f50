#include "daemon.hpp"

#include "history_keeper.hpp"
#include "log.hpp"
#include "mirror/bundle/export.hpp"
#include "mirror/git/program.hpp"
#include "mirror/net/upstream/ruled_client.hpp"
#include "mirror/serve/admin/pages.hpp"
#include "mirror/serve/cache/engine.hpp"
#include "mirror/serve/offline/mode.hpp"
#include "mirror/serve/session.hpp"
#include "mirror/serve/traffic.hpp"
#include "mirror/store/authority.hpp"
#include "mirror/store/bucket/follower.hpp"
#include "mirror/store/scratch.hpp"
#include "miss_recorder.hpp"
#include "peer_user.hpp"

#include <fmt/core.h>

#include <unistd.h>

#include <utility>

namespace mirror::daemon {
namespace {

using namespace std::chrono_literals;

/// Why the client may not connect, if it may not.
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

/// A private daemon caches no git answers, since one command seldom clones the same thing twice.
std::uint64_t pack_cache_size(const Settings& settings) {
    constexpr std::uint64_t k_usual = 4ULL << 30U;
    const auto usual = settings.is_caching || !settings.bucket.empty()
                           ? std::min(k_usual, settings.cache.max_size / 10)
                           : k_usual;
    return settings.is_private ? 0 : settings.pack_cache.value_or(usual);
}

bucket::Limits bucket_limits(const Settings& settings) {
    return {settings.cache.max_size, settings.bucket_max_size, settings.is_caching};
}

/// A worker also waits for a bucket, and enough must be left for the local copies.
std::size_t worker_count(const Settings& settings) {
    return http::Server::k_usual_workers * (settings.bucket.empty() ? 1 : 8);
}

std::vector<admin::OfferedProgram> offered_programs() {
    std::vector<admin::OfferedProgram> offered;
    for (const auto& [program, content] : bundle::available_programs()) {
        offered.push_back({program.name, program.platform, program.sha256, content});
    }
    return offered;
}

/// A missing snapshot or a missing git should show at the start, not on some later request.
void require_servable(store::Store& store, const Settings& settings) {
    try {
        for (const auto& slot : settings.scope) {
            if (!settings.in_place || !util::has(settings.in_place->slots(), slot)) {
                store.index.require(slot);
            }
        }
    } catch (const util::Error& error) {
        throw settings.scope_where.empty() ? error : error.about(settings.scope_where);
    }
    if (store.index.has_repositories(settings.scope)) {
        git::program();
    }
}

} // namespace

/// The order of the members matters: the server must stop before anything that it uses is destroyed.
class Daemon::Parts {
public:
    Parts(store::Store& own_store, const Settings& settings, const bucket::Replica* replica)
        : home(own_store), store(replica != nullptr ? replica->store() : own_store), started_with(settings),
          log(settings.is_private ? Log::Style::quiet : settings.log_style,
              [this] { statistics.count_warning(); }),
          scratch(store.layout), misses(store, log),
          server(
              settings.threads, [this](const std::exception& error) { log.problem(util::describe(error)); },
              worker_count(settings)) {
        if (replica != nullptr) {
            follower.emplace(*replica, bucket_limits(settings),
                             bucket::Follower::Events{[this](const auto& message) { log.note(message); },
                                                      [this](const auto& problem) { log.problem(problem); }});
        }
        started_with.in_place.reset(); // So that a reload can close them.
        if (!settings.is_private) {    // A private daemon's command uses the store before and after it.
            store.cache.database.tolerate_damage([this](const util::Error& error) {
                log.problem(util::describe(error.about("the cache is not used")));
            });
        }
        services.emplace(serve::Services{server, traffic, [this] { return current(); },
                                         [this](const auto& served) {
                                             statistics.count(served);
                                             history.count(served);
                                             log.served(served);
                                         },
                                         [this](const auto& miss) { misses.add(miss); },
                                         [this](const auto& problem) { log.problem(problem); }});
    }

    ~Parts() {
        if (follower) {
            follower->stop_streams();
        }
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
                              ? store::load_authority(home.layout)
                              : std::make_shared<tls::Authority>(settings.ca_certificate, settings.ca_key);
        next->refusal = [settings](const auto& client, const auto& self) {
            return refusal(settings, client, self);
        };
        next->refusal_blocks = settings.is_private;
        next->replies = std::make_shared<serve::ReplyTable>(store, settings.is_caching);
        next->limits = settings.limits;
        next->users = settings.users;
        next->tunnels = settings.tunnels;
        const auto handlers = make_handlers(settings, next->authority->certificate());
        next->dispatcher =
            std::make_shared<serve::Dispatcher>(server, handlers, make_mode(settings, handlers));
        if (settings.is_caching) {
            next->connect_ports = settings.cache.upstream.connect_ports;
            next->connect_ports.push_back(443);
        }
        git.set_room(pack_cache_size(settings));
        if (follower) {
            follower->set_limits(bucket_limits(settings));
        }
        if (settings.in_place) {
            settings.in_place->mount();
            misses.forget_answered_by(settings.in_place->slots());
        }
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
                if (started_with.users) {
                    log.problem("transparent clients cannot log in, so with --users they are all refused");
                }
            }
        }
    }

    /// New requests get the new settings, and open ones keep the old. After a failure, nothing has changed.
    void reload(const ServiceManager& manager, const std::function<Settings()>& read_settings) {
        manager.notify("RELOADING=1");
        try {
            const auto settings = read_settings();
            configure(settings);
            log.note("reloaded the configuration");
            if (settings.listen != started_with.listen || settings.transparent != started_with.transparent ||
                settings.threads != started_with.threads || settings.store != started_with.store ||
                settings.bucket != started_with.bucket || settings.log_style != started_with.log_style) {
                log.problem(
                    "listen, transparent, threads, store, bucket and log_format change only with a restart");
            }
            manager.notify("READY=1\nSTATUS=Serving");
        } catch (const std::exception& error) {
            log.problem("not reloaded, so the old configuration stands: " + util::describe(error));
            manager.notify("READY=1\nSTATUS=Serving, but the last reload failed: " +
                           util::printable(error.what()));
        }
    }

    /// Stops listening, and waits for open requests while they make progress. A second signal ends the wait.
    void drain(const std::function<std::optional<int>(std::chrono::milliseconds)>& wait_for_signal) {
        using Clock = std::chrono::steady_clock;
        constexpr auto k_longest_drain = 30s;
        constexpr auto k_longest_stall = 5s;
        constexpr auto k_poll_interval = 100ms; // Long enough for a git client's next request to come.
        for (const auto& endpoint : endpoints) {
            server.stop_listening(endpoint);
        }
        const auto deadline = Clock::now() + k_longest_drain;
        auto last_progress = Clock::now();
        auto steps = traffic.steps.load();
        bool is_busy = traffic.open_requests > 0;
        while (is_busy && Clock::now() < std::min(deadline, last_progress + k_longest_stall)) {
            if (wait_for_signal(k_poll_interval).value_or(SIGHUP) != SIGHUP) {
                return;
            }
            const auto before = std::exchange(steps, traffic.steps.load());
            last_progress = steps != before ? Clock::now() : last_progress;
            is_busy = steps != before || traffic.open_requests > 0;
        }
    }

    store::Store& home;
    /// The one that is served.
    store::Store& store;
    Settings started_with;
    /// For Via headers.
    const std::string name = "mirror-" + util::random_hex(6);
    admin::Statistics statistics;
    Log log;
    store::Scratch scratch;
    std::optional<bucket::Follower> follower;
    MissRecorder misses;
    admin::History history;
    HistoryKeeper history_keeper{history, started_with.is_private ? nullptr : &home.layout, log};
    serve::Traffic traffic;
    std::optional<cache::Engine> engine;
    std::mutex mutex;
    std::shared_ptr<const serve::Configuration> configuration;
    std::optional<serve::Services> services;
    std::optional<serve::Services> isolated_services;
    std::vector<http::Endpoint> endpoints;
    std::vector<util::Url> urls;
    http::Server server;
    serve::UploadPack git{server, scratch.path(),
                          [this](const util::Error& error) { log.problem(util::describe(error)); }};

private:
    std::shared_ptr<serve::Handlers> make_handlers(const Settings& settings, const std::string& authority) {
        const serve::Holdings holdings = {store, settings.scope,
                                          settings.is_caching || settings.scope.empty(), settings.in_place,
                                          std::make_shared<policy::UrlRules>(settings.url_rules)};
        const auto* mode = settings.is_caching ? "cache" : "offline";
        auto pages =
            admin::make_pages({holdings, statistics, history, offered_programs, traffic, scratch.path(),
                               authority, settings.direct, settings.make_mode ? "record" : mode,
                               settings.is_caching ? std::optional(settings.cache.max_size) : std::nullopt,
                               settings.users != nullptr});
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
        auto client =
            upstream::with_url_rules(upstream::make_client(std::move(client_settings)), handlers->rules);
        return engine->make_mode(settings.cache, std::move(client), handlers);
    }
};

Daemon::Daemon(store::Store& store, const Settings& settings, PassedSockets sockets,
               const bucket::Replica* replica)
    : m_parts(std::make_unique<Parts>(store, settings, replica)) {
    m_parts->configure(settings);
    m_parts->listen(serve::Port::proxy, settings.listen, std::move(sockets.proxy));
    m_parts->listen(serve::Port::transparent, settings.transparent, std::move(sockets.transparent));
    m_parts->server.start();
}

Daemon::~Daemon() = default;

void Daemon::serve_until_stopped(const util::SignalQueue& signals, const ServiceManager& manager,
                                 const std::function<Settings()>& read_settings) {
    const auto interval = manager.watchdog_interval();
    // Each wait also pings the watchdog, if the I/O threads respond.
    const auto wait = [&](std::chrono::milliseconds longest) {
        if (interval && m_parts->server.is_responsive(*interval)) {
            manager.notify("WATCHDOG=1");
        }
        return signals.wait_for(std::min(longest, interval.value_or(longest)));
    };
    manager.notify("READY=1\nSTATUS=Serving");
    for (auto signal = wait(1h); signal.value_or(SIGHUP) == SIGHUP; signal = wait(1h)) {
        if (signal) {
            m_parts->reload(manager, read_settings);
        }
    }
    manager.notify("STOPPING=1");
    m_parts->drain(wait);
}

void Daemon::serve_isolated(PassedSockets sockets) {
    auto open = std::make_shared<serve::Configuration>(*m_parts->current());
    open->refusal = [](const auto&, const auto&) { return std::nullopt; };
    auto& services = m_parts->isolated_services.emplace(*m_parts->services);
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

void Daemon::note(const std::string& message) {
    m_parts->log.note(message);
}

} // namespace mirror::daemon
