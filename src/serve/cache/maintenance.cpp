#include "maintenance.hpp"

#include "mirror/git/repository.hpp"
#include "mirror/util/jobs.hpp"

#include <utility>

namespace mirror::cache {
namespace {

constexpr std::size_t k_most_packs = 20;
constexpr std::chrono::milliseconds k_shortest_pause{100};
constexpr std::chrono::seconds k_longest_pause{30};
/// Retry soon, since a repository that was in use may have become evictable.
constexpr std::chrono::seconds k_longest_pause_over_limit{2};

} // namespace

void Maintenance::set_limit(std::uint64_t bytes) {
    const std::scoped_lock lock(m_mutex);
    m_limit = bytes;
    m_has_grown = true;
    m_woken.notify_one();
}

void Maintenance::note_growth() {
    const std::scoped_lock lock(m_mutex);
    m_has_grown = true;
    m_woken.notify_one();
}

void Maintenance::note_fetch(const std::string& repository_key) {
    const std::scoped_lock lock(m_mutex);
    m_fetched.insert(repository_key);
    m_has_grown = true;
    m_woken.notify_one();
}

void Maintenance::run(const std::stop_token& stop) {
    for (bool is_over_limit = false; !stop.stop_requested();) {
        std::unique_lock lock(m_mutex);
        m_woken.wait_for(lock, stop, is_over_limit ? k_longest_pause_over_limit : k_longest_pause,
                         [this] { return m_has_grown; });
        const bool must_measure = std::exchange(m_has_grown, false) || is_over_limit;
        const auto fetched = std::exchange(m_fetched, {});
        const auto limit = m_limit;
        lock.unlock();

        attempt(stop, [&] { m_index.refresh_filter(); });
        attempt(stop, [&] { m_cache.database.tolerating_damage([&] { m_cache.entries.refresh_filter(); }); });
        attempt(stop, [&] { m_cache.eviction.save_uses(); });
        attempt(stop, [&] { is_over_limit = must_measure && m_cache.eviction.shrink_to(limit) > limit; });
        for (const auto& key : fetched) {
            attempt(stop, [&] { repack(key, stop); });
        }
        // Each round may commit to the database, so pause to batch many small downloads.
        util::sleep_for(k_shortest_pause, stop);
    }
}

void Maintenance::repack(const std::string& key, const std::stop_token& stop) {
    if (git::packs_in(m_cache.repositories.git_objects(key)).size() <= k_most_packs) {
        return;
    }
    const auto lease = m_cache.repositories.lease(key);
    const auto writing = m_cache.repositories.lock_for_writing(key);
    const auto cached = m_cache.repositories.find(key);
    if (!cached) {
        return;
    }
    try {
        m_cache.database.sync();
        git::Repository repository(cached->folder);
        git::repack(repository, cached->record.contents, stop);
    } catch (const util::Error& error) {
        throw error.about("cannot repack " + cached->record.origin);
    }
    m_cache.repositories.put(cached->record); // Updates its size.
}

void Maintenance::attempt(const std::stop_token& stop, const std::function<void()>& task) {
    try {
        task();
    } catch (const std::exception& error) {
        if (!stop.stop_requested()) {
            m_on_problem("the cache's housekeeping failed: " + util::describe(error));
        }
    }
}

} // namespace mirror::cache
