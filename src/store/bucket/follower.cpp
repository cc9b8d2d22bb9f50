#include "mirror/store/bucket/follower.hpp"

#include "cache_limit.hpp"
#include "parts.hpp"

#include <fmt/core.h>

namespace mirror::bucket {
namespace {

using namespace std::chrono_literals;

constexpr auto k_poll_interval = 2s;
constexpr std::size_t k_senders = 3;
constexpr const char* k_misses_failure = "the list of misses was not updated";

} // namespace

class Follower::State {
public:
    State(ReplicaParts& parts, Events events) : m_parts(parts), m_events(std::move(events)) {}

    ~State() {
        // Whatever is left is sent by the next daemon on this store, if there is one.
        if (!m_threads.empty() && !m_parts.cache.outbox.wait_until_idle(20s)) {
            m_events.on_problem(
                "some changes to the cache have yet to reach the bucket; the next start sends them");
        }
        attempt([this] { m_parts.miss_lists.flush(); }, k_misses_failure);
        m_is_stopping = true;
        m_parts.bucket.stop();
    }

    void set_limits(const Limits& limits) {
        m_parts.files.set_limit(limits.local);
        m_shared_limit = limits.shared;
        m_is_caching = limits.is_caching;
    }

    void stop_streams() { m_parts.bucket.stop_streams(); }

    void start() {
        m_parts.files.take_stock(m_parts.cache.queue_unshared());
        m_parts.packs.take_stock();
        m_parts.files.make_room(0);
        connect();
        auto first_sync = m_first_sync.get_future();
        std::vector loops(k_senders, &State::send_changes);
        loops.insert(loops.end(), {&State::follow_snapshots, &State::follow_cache, &State::send_misses,
                                   &State::trim_copies});
        for (const auto loop : loops) {
            m_threads.emplace_back([this, loop](const std::stop_token& stop) { (this->*loop)(stop); });
        }
        first_sync.wait_for(5s); // A large cache goes on arriving afterwards.
    }

private:
    /// A daemon that has followed the bucket before can start without it.
    void connect() {
        const auto marker = m_parts.store.root() / "bucket";
        if (!m_parts.store.index.slots().empty() || m_parts.cache.table.bytes() > 0) {
            m_parts.bucket.expect_in_use();
        }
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
                m_parts.is_stuck = false;
            } catch (const util::Error& error) {
                if (m_parts.bucket.is_up() && error.kind() == util::Error::Kind::local &&
                    error.cause() != util::Error::Cause::newer_format) {
                    m_parts.is_stuck = true;
                    throw util::Error(error.what(),
                                      "Unless that passes, restart the daemon, which mends its local copy.");
                }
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

    void send_misses(const std::stop_token& stop) {
        std::size_t count = 0;
        // A long list is written less often.
        for (std::chrono::milliseconds delay{};
             pause(250ms + delay + std::exchange(count, 0) / 2 * 1ms, stop);) {
            delay =
                delay_after(attempt([&] { count = m_parts.miss_lists.flush(); }, k_misses_failure), delay);
        }
    }

    void trim_copies(const std::stop_token& stop) {
        const auto trim = [this] {
            m_parts.packs.evict_oversized();
            m_parts.files.make_room(0); // Before the save, which a full disk would fail.
            m_parts.store.cache.eviction.save_uses();
        };
        while (pause(k_poll_interval, stop)) {
            attempt(trim, "the local copies were not trimmed");
        }
    }

    void send_changes(const std::stop_token& stop) {
        auto& cache = m_parts.cache;
        std::chrono::milliseconds delay = 0ms;
        for (auto items = cache.outbox.take(stop); !items.empty(); items = cache.outbox.take(stop)) {
            const bool is_sent =
                attempt([&] { cache.send(items); }, "what was fetched has yet to reach the bucket");
            delay = delay_after(is_sent, delay);
            util::sleep_for(delay, stop);
        }
    }

    /// A bucket that is down is not asked, and one that refuses is asked less and less often.
    std::chrono::milliseconds delay_after(bool has_worked, std::chrono::milliseconds last) const {
        if (has_worked) {
            return 0ms;
        }
        return m_parts.bucket.is_up() ? std::clamp<std::chrono::milliseconds>(2 * last, 1s, 30s) : 500ms;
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

    ReplicaParts& m_parts;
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

void Follower::stop_streams() {
    m_state->stop_streams();
}

void Follower::set_limits(const Limits& limits) {
    m_state->set_limits(limits);
}

} // namespace mirror::bucket
