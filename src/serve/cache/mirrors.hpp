#pragma once

#include "janitor.hpp"
#include "mirror/address/repository_url.hpp"
#include "mirror/net/http/event.hpp"
#include "mirror/net/upstream/client.hpp"
#include "mirror/net/upstream/loopback_proxy.hpp"

#include <future>
#include <semaphore>

namespace mirror::cache {

/// After this, what is held is served without waiting for upstream.
constexpr std::chrono::seconds k_longest_silence{5};

/// Brings the cache's repositories up to date, each by one git at a time however many clients wait.
class Mirrors : util::Immovable {
public:
    enum class Result {
        current,
        unavailable,
        /// Upstream wants a login for it, or does not have it.
        withdrawn,
    };

    struct RefreshRequest {
        address::RepositoryUrl url;
        std::shared_ptr<upstream::Client> client;
        /// There is something to serve instead, so a silent upstream is not waited for.
        bool has_fallback;
        std::uint64_t max_size;
    };

    struct Refresh;

    Mirrors(store::Cache& cache, Janitor& janitor, const upstream::LoopbackProxy& proxy,
            std::function<void(const std::string&)> on_problem)
        : m_cache(cache), m_janitor(janitor), m_proxy(proxy), m_on_problem(std::move(on_problem)) {}
    ~Mirrors() { stop(); }

    /// Returns once the repository is as upstream had it at some time during the call, or cannot be made so.
    /// Meanwhile it calls `on_waiting` every few seconds.
    http::Task<Result> refresh(const RefreshRequest& request,
                               const std::function<http::Task<>()>& on_waiting);

    bool is_younger(const std::string& key, std::chrono::seconds age);
    /// True for the first request that wants something which the latest refresh brought.
    bool claim_fetched(const std::string& key, const util::Strings& wants);
    /// For after a push.
    void outdate(const std::string& key);
    /// True for a day after it turned out too large to keep, or to have no branch.
    bool is_unfit(const std::string& key);

    void stop();

private:
    /// The round that is under way for a repository, and the one that those who came too late for it wait on.
    struct Queue {
        std::shared_ptr<Refresh> running;
        std::shared_ptr<Refresh> next;
    };

    std::shared_ptr<Refresh> enlist(const RefreshRequest& request);
    void work_on(const std::string& key);
    Result run(Refresh& job, const upstream::LoopbackProxy::Ticket& ticket);
    void update(Refresh& job, const upstream::LoopbackProxy::Ticket& ticket,
                const address::RepositoryUrl& source, const std::optional<store::CachedRepository>& held);

    static constexpr std::ptrdiff_t k_most_fetches = 8;

    store::Cache& m_cache;
    Janitor& m_janitor;
    const upstream::LoopbackProxy& m_proxy;
    std::function<void(const std::string&)> m_on_problem;

    http::Event m_refresh_ended;
    std::counting_semaphore<> m_fetch_slots{k_most_fetches};
    std::mutex m_mutex;
    std::map<std::string, Queue> m_queues;
    std::map<std::string, std::chrono::steady_clock::time_point> m_refreshed;
    std::map<std::string, std::chrono::steady_clock::time_point> m_unfit;
    /// New tips that no client has asked for yet, sorted.
    std::map<std::string, util::Strings> m_unclaimed;
    std::list<std::future<void>> m_workers;
    bool m_is_stopping = false;
};

} // namespace mirror::cache
