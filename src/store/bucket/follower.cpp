#include "mirror/store/bucket/follower.hpp"

#include "cache_limit.hpp"
#include "parts.hpp"

#include <fmt/core.h>

namespace mirror::bucket {
namespace {

using namespace std::chrono_literals;

constexpr auto k_poll_interval = 2s;
constexpr std::size_t k_senders = 3;

} // namespace

class Follower::State {
public:
    State(Parts& parts, Events events) : m_parts(parts), m_events(std::move(events)) {}

    ~State() {
        // Whatever is left is sent by the next daemon on this store, if there is one.
        if (!m_threads.empty() && !m_parts.cache.outbox.wait_until_idle(20s)) {
            m_events.on_problem("some of what was fetched has yet to reach the bucket");
        }
        attempt([this] { m_parts.miss_lists.flush(); }, "the list of misses was not updated");
        m_is_stopping = true;
        m_parts.bucket.stop();
    }

    void set_limits(const Limits& limits) {
        m_parts.files.set_limit(limits.local);
        m_shared_limit = limits.shared;
        m_is_caching = limits.is_caching;
    }

    void start() {
        connect();
        m_parts.files.take_stock(m_parts.cache.queue_unshared());
        m_parts.packs.take_stock();
        auto first_sync = m_first_sync.get_future();
        m_threads.emplace_back([this](const std::stop_token& stop) { follow_snapshots(stop); });
        m_threads.emplace_back([this](const std::stop_token& stop) { follow_cache(stop); });
        m_threads.emplace_back([this](const std::stop_token& stop) { keep_house(stop); });
        for (std::size_t i = 0; i < k_senders; ++i) {
            m_threads.emplace_back([this](const std::stop_token& stop) { send_changes(stop); });
        }
        first_sync.wait_for(5s); // A large cache goes on arriving afterwards.
    }

private:
    /// A daemon that has followed the bucket before can start without it.
    void connect() {
        const auto marker = m_parts.store.root() / "bucket";
        try {
            poll();
            util::write_file(marker, m_parts.bucket.url() + '\n');
        } catch (const util::Error& error) {
            if (error.kind() != util::Error::Kind::transient || !fs::exists(marker)) {
                throw;
            }
            report_outage(error);
        }
    }

    void poll() {
        m_parts.bucket.probe();
        if (std::exchange(m_is_in_outage, false)) {
            m_events.on_note(fmt::format("the bucket {} answers again", m_parts.bucket.url()));
        }
        m_parts.index.run([this](const util::Error& error) { m_events.on_problem(util::describe(error)); });
    }

    void report_outage(const util::Error& error) {
        if (!m_is_stopping && !std::exchange(m_is_in_outage, true)) {
            m_events.on_problem(util::describe(error.about("only local copies are served")));
        }
    }

    void follow_snapshots(const std::stop_token& stop) {
        const auto follow = [this] {
            try {
                poll();
            } catch (const util::Error& error) {
                if (m_parts.bucket.is_up()) {
                    throw;
                }
                report_outage(error);
            }
        };
        while (pause(m_parts.bucket.is_up() ? k_poll_interval : 500ms, stop)) {
            attempt(follow, "the snapshots may be out of date");
        }
    }

    void follow_cache(const std::stop_token& stop) {
        CacheLimit limit(m_parts.bucket, m_parts.cache);
        std::string purges;
        auto next = std::chrono::steady_clock::now();
        const auto follow = [&] {
            const auto seen = purge_version(m_parts.bucket);
            if (seen == purges && std::chrono::steady_clock::now() < next) {
                return;
            }
            const auto listing = m_parts.cache.sync();
            purges = seen;
            next = std::chrono::steady_clock::now() +
                   listing.size() * 1ms; // About one page of the listing a second.
            if (m_is_caching) {
                limit.keep_used(listing, m_shared_limit);
                limit.enforce(m_shared_limit);
            }
        };
        constexpr const char* k_failure = "the cache may be out of date";
        attempt(follow, k_failure);
        m_first_sync.set_value();
        while (pause(k_poll_interval, stop)) {
            attempt(follow, k_failure);
        }
    }

    void keep_house(const std::stop_token& stop) {
        constexpr int k_rounds_between_saves = 8;
        for (int round = 1; pause(250ms, stop); ++round) {
            attempt([this] { m_parts.miss_lists.flush(); }, "the list of misses was not updated");
            if (round % k_rounds_between_saves == 0) {
                attempt(
                    [this] {
                        m_parts.store.cache.eviction.save_uses();
                        m_parts.files.make_room(0);
                    },
                    "the local copies were not trimmed");
            }
        }
    }

    void send_changes(const std::stop_token& stop) {
        auto& cache = m_parts.cache;
        std::chrono::milliseconds delay = 0ms;
        for (auto items = cache.outbox.take(stop); !items.empty(); items = cache.outbox.take(stop)) {
            const bool is_sent =
                attempt([&] { cache.send(items); }, "what was fetched has yet to reach the bucket");
            delay = is_sent                   ? 0ms
                    : !m_parts.bucket.is_up() ? 500ms
                                              : std::clamp<std::chrono::milliseconds>(2 * delay, 1s, 30s);
            util::sleep_for(delay, stop);
        }
    }

    static bool pause(std::chrono::milliseconds duration, const std::stop_token& stop) {
        util::sleep_for(duration, stop);
        return !stop.stop_requested();
    }

    /// Reports each kind of failure once a minute, unless an outage explains it.
    bool attempt(const std::function<void()>& work, const std::string& failure) {
        try {
            work();
            return true;
        } catch (const std::exception& error) {
            const std::scoped_lock lock(m_mutex);
            const auto now = std::chrono::steady_clock::now();
            if (auto& quiet_until = m_quiet_until[failure];
                !m_is_stopping && m_parts.bucket.is_up() && now >= quiet_until) {
                quiet_until = now + 1min;
                m_events.on_problem(fmt::format("{}: {}", failure, util::describe(error)));
            }
            return false;
        }
    }

    Parts& m_parts;
    Events m_events;
    std::atomic<std::uint64_t> m_shared_limit = 0;
    std::atomic<bool> m_is_caching = false;
    std::atomic<bool> m_is_stopping = false;
    bool m_is_in_outage = false;
    std::promise<void> m_first_sync;
    std::mutex m_mutex;
    std::map<std::string, std::chrono::steady_clock::time_point> m_quiet_until;
    /// Last, so that they end before the rest is destroyed.
    std::vector<std::jthread> m_threads;
};

Follower::Follower(const Replica& replica, const Limits& limits, Events events)
    : m_state(std::make_unique<State>(replica.parts, std::move(events))) {
    m_state->set_limits(limits);
    m_state->start();
}

Follower::~Follower() = default;

void Follower::set_limits(const Limits& limits) {
    m_state->set_limits(limits);
}

} // namespace mirror::bucket
