#include "mirror/store/cache.hpp"

#include "layout.hpp"
#include "mirror/util/folder.hpp"

#include <set>
#include <utility>

namespace mirror::store {

void CacheEviction::touch(const std::string& name_or_key) {
    const std::scoped_lock lock(m_uses_mutex);
    m_uses[name_or_key] = CacheDatabase::now();
}

void CacheEviction::save_uses() {
    std::unique_lock lock(m_uses_mutex);
    auto uses = std::exchange(m_uses, {});
    for (auto next = uses.begin(); next != uses.end();) { // One that has no row yet is saved next time.
        if (const auto use = next++; !m_entries.is_committed(use->first)) {
            m_uses.insert(uses.extract(use));
        }
    }
    lock.unlock();
    for (const auto& [name, when] : uses) {
        m_copies.touch(name, when);
    }
    if (!uses.empty()) {
        m_database.transact([&] {
            for (const auto& [name, when] : uses) {
                m_database.run("UPDATE entries SET used = ? WHERE name = ?", {when, name});
                m_database.run("UPDATE repositories SET used = ? WHERE key = ?", {when, name});
            }
        });
    }
}

CacheUsage CacheEviction::usage() {
    CacheUsage usage;
    m_database.tolerating_damage([&] {
        const auto entries = m_entries.totals();
        m_database.read(
            "SELECT count(*), coalesce(sum(cost), 0) FROM repositories", {}, [&](const auto& row) {
                usage = {entries.count, row.size(0), entries.bytes + row.size(1) + m_copies.cached_bytes()};
            });
    });
    return usage;
}

/// Uncommitted entries cannot be evicted yet, so they do not count. Their commit starts another round.
std::uint64_t CacheEviction::committed_bytes() {
    std::uint64_t bytes = 0;
    m_database.tolerating_damage([&] {
        m_database.read("SELECT cost + (SELECT coalesce(sum(cost), 0) FROM repositories) FROM totals", {},
                        [&](const auto& row) { bytes = row.size(0); });
    });
    return bytes + m_copies.bytes();
}

bool CacheEviction::has_unsaved_use(const std::string& name) {
    const std::scoped_lock lock(m_uses_mutex);
    return m_uses.contains(name);
}

std::uint64_t CacheEviction::shrink_to(std::uint64_t bytes) {
    struct Candidate {
        std::string name;
        bool is_repository;
        std::uint64_t cost;
        std::int64_t used;
    };
    const std::scoped_lock one_at_a_time(m_shrinking);
    // What is evicted before the bucket has it would be fetched from upstream again.
    constexpr std::int64_t k_time_to_share = 60'000'000;
    const auto spared_since =
        m_remote != nullptr && m_remote->is_sharing() ? CacheDatabase::now() - k_time_to_share : INT64_MAX;
    save_uses();
    auto used = committed_bytes();
    std::uint64_t oversized = 0;
    for (std::int64_t skipped = 0; used > bytes;) {
        std::vector<Candidate> oldest;
        // A repository that is over the limit by itself goes first.
        m_database.run("SELECT name, 0, cost, used FROM entries WHERE cost > 0 UNION ALL SELECT key, 1, "
                       "cost, used * (cost <= ?1) FROM "
                       "repositories ORDER BY 4 LIMIT 500 OFFSET ?2",
                       {static_cast<std::int64_t>(std::min<std::uint64_t>(bytes, INT64_MAX)), skipped},
                       [&](const auto& row) {
                           oldest.push_back({row.text(0), row.number(1) != 0, row.size(2), row.number(3)});
                       });
        if (oldest.empty()) {
            break;
        }
        util::Strings names;
        for (auto candidate = oldest.begin(); candidate != oldest.end() && used > bytes; ++candidate) {
            if (used -= std::min(used, m_copies.evict(used - bytes, candidate->used)); used <= bytes) {
                break;
            }
            // An unsaved use makes it newer than its row says.
            if (candidate->used >= spared_since ||
                (!candidate->is_repository && has_unsaved_use(candidate->name))) {
                ++skipped;
                continue;
            }
            if (!candidate->is_repository) {
                names.push_back(candidate->name);
            } else if (!m_repositories.remove(candidate->name)) {
                ++skipped;
                if (candidate->cost <= bytes) {
                    continue;
                }
                oversized += candidate->cost; // Evicting others could never make room for it.
            }
            used -= std::min(used, candidate->cost);
        }
        m_entries.evict(names);
    }
    used -= std::min(used, m_copies.evict(used - std::min(used, bytes)));
    return used + oversized;
}

void Cache::reset() {
    m_layout.make_folder(m_layout.cache() / "locks");
    // Delete the content first, or a later fetch would reuse a repository's folder that may be damaged too.
    for (const auto& folder : util::entries_of(m_layout.cached_repositories())) {
        const auto file = m_layout.cache_lock(folder, "write");
        const auto writing = util::FileLock::acquire(file, util::FileLock::Mode::exclusive);
        m_layout.give_to_owner(file);
        fs::remove_all(folder);
    }
    for (const auto& file : util::entries_of(m_layout.cached_files())) {
        fs::remove_all(file);
    }
    fs::remove_all(m_layout.cached_chunk_digests());
    if (fs::exists(m_layout.cache_database())) {
        fs::rename(m_layout.cache_database(), damaged_path(m_layout.cache_database()));
    }
    fs::remove(m_layout.cache_database() += "-journal");
    database.create();
    util::sync_path(m_layout.cache());
}

void Cache::note_private_host(const std::string& host) {
    constexpr std::size_t k_most_hosts = 100;
    if (const auto hosts = private_hosts(); hosts.size() < k_most_hosts && !util::has(hosts, host)) {
        util::File::open(m_layout.private_hosts(), O_WRONLY | O_CREAT | O_APPEND, 0600).write(host + '\n');
        m_layout.give_to_owner(m_layout.private_hosts());
    }
}

util::Strings Cache::private_hosts() const {
    util::Strings hosts;
    for (const auto& host : util::words(util::try_read_file(m_layout.private_hosts()).value_or(""))) {
        util::add_once(hosts, host); // Two requests may have added it at once.
    }
    return hosts;
}

void Cache::for_each_leftover(const std::function<void(const util::Path&)>& visit) {
    if (m_layout.is_read_only()) { // Without a transaction, work in progress would look like leftovers.
        return;
    }
    database.transact([&] {
        database.sync();
        std::set<util::Path> named;
        database.run("SELECT name FROM entries", {},
                     [&](const auto& row) { named.insert(m_layout.cached_files() / row.text(0)); });
        for (const auto& key : repositories.keys()) {
            named.insert(repositories.folder_of(key));
        }
        for (const auto& folder : {m_layout.cached_files(), m_layout.cached_chunk_digests()}) {
            for (const auto& file : util::entries_of(folder)) {
                if (!named.contains(m_layout.cached_files() / file.filename())) {
                    visit(file);
                }
            }
        }
        for (const auto& folder : util::entries_of(m_layout.cached_repositories())) {
            if (named.contains(folder)) {
                continue;
            }
            if (const auto unused = util::FileLock::try_acquire(m_layout.cache_lock(folder, "use"),
                                                                util::FileLock::Mode::exclusive)) {
                visit(folder);
            }
        }
    });
}

} // namespace mirror::store
