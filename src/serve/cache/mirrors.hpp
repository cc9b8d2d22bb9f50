#pragma once

#include "maintenance.hpp"
#include "mirror/address/repository_url.hpp"
#include "mirror/net/http/event.hpp"
#include "mirror/net/upstream/client.hpp"
#include "mirror/net/upstream/loopback_proxy.hpp"

#include <future>
#include <semaphore>

namespace mirror::cache {

/// If upstream is silent for this long, the held copy is served without waiting.
constexpr std::chrono::seconds k_longest_silence{5};

/// Refreshes the cache's repositories. Each has at most one git process, however many clients wait.
class Mirrors : util::Immovable {
public:
    enum class Result {
        current,
        unavailable,
        /// Upstream wants a login for it, or does not have it.
        withdrawn,
    };

    struct Ending {
        Result result;
        /// Why it is unavailable.
        std::string problem{};
    };

    struct RefreshRequest {
        address::RepositoryUrl url;
        std::shared_ptr<upstream::Client> client;
        /// A held copy can be served instead, so a silent upstream is not waited for.
        bool has_fallback;
        std::uint64_t max_size;
    };

    struct Refresh;

    Mirrors(store::Cache& cache, Maintenance& maintenance, http::Server& server,
            const upstream::LoopbackProxy& proxy, std::function<void(const std::string&)> on_problem)
        : m_cache(cache), m_maintenance(maintenance), m_server(server), m_proxy(proxy),
          m_on_problem(std::move(on_problem)) {}
    ~Mirrors() { stop(); }

    /// Returns when the repository matches upstream at some time during the call, or the refresh has failed.
    /// It calls `on_waiting` every few seconds meanwhile.
    http::Task<Ending> refresh(const RefreshRequest& request,
                               const std::function<http::Task<>()>& on_waiting);

    bool was_refreshed_within(const std::string& key, std::chrono::seconds age);
    /// True for the first request that wants something which the latest refresh brought.
    bool claim_fetched(const std::string& key, const util::Strings& wants);
    /// Makes the next request refresh the repository, as is needed after a push.
    void outdate(const std::string& key);
    /// True for a day after the repository turned out too large to keep, or to have no branch.
    bool is_unmirrorable(const std::string& key);

    void stop();

private:
    /// A repository's running refresh, and the next one for clients that came after it had listed the refs.
    struct Queue {
        std::shared_ptr<Refresh> running;
        std::shared_ptr<Refresh> next;
    };

    std::shared_ptr<Refresh> enqueue(const RefreshRequest& request,
                                     const http::asio::any_io_executor& executor);
    void work_on(const std::string& key);
    Ending run(Refresh& job, const upstream::LoopbackProxy::Route& route);
    void update(Refresh& job, const upstream::LoopbackProxy::Route& route,
                const upstream::LoopbackProxy::Ticket& ticket, const address::RepositoryUrl& source,
                const std::optional<store::CachedRepository>& held);

    static constexpr std::ptrdiff_t k_most_fetches = 8;

    store::Cache& m_cache;
    Maintenance& m_maintenance;
    http::Server& m_server;
    const upstream::LoopbackProxy& m_proxy;
    std::function<void(const std::string&)> m_on_problem;

    http::Event m_refresh_ended;
    std::counting_semaphore<> m_fetch_slots{k_most_fetches};
    std::mutex m_mutex;
    std::map<std::string, Queue> m_queues;
    std::map<std::string, std::chrono::steady_clock::time_point> m_refreshed;
    std::map<std::string, std::chrono::steady_clock::time_point> m_unmirrorable;
    /// New tips that no client has asked for yet, sorted.
    std::map<std::string, util::Strings> m_unclaimed;
    std::list<std::future<void>> m_workers;
    bool m_is_stopping = false;
};

} // namespace mirror::cache
