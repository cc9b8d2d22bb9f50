#include "mirror/store/cache_eviction.hpp"

#include <utility>

namespace mirror::store {

void CacheEviction::touch(const std::string& name_or_key) {
    const std::scoped_lock lock(m_uses_mutex);
    m_uses[name_or_key] = CacheDatabase::now();
}

void CacheEviction::save_uses() {
    std::unique_lock lock(m_uses_mutex);
    const auto uses = std::exchange(m_uses, {});
    lock.unlock();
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
        m_database.run(
            "SELECT entries, (SELECT count(*) FROM repositories), cost + (SELECT coalesce(sum(cost), 0) FROM "
            "repositories) FROM totals",
            {}, [&](const auto& row) {
                usage = {static_cast<std::uint64_t>(row.number(0)), static_cast<std::uint64_t>(row.number(1)),
                         static_cast<std::uint64_t>(row.number(2))};
            });
    });
    return usage;
}

std::uint64_t CacheEviction::shrink_to(std::uint64_t bytes) {
    struct Candidate {
        std::string name;
        bool is_repository;
        std::uint64_t cost;
    };
    save_uses();
    auto used = usage().bytes;
    std::uint64_t oversized = 0;
    for (std::int64_t passed_over = 0; used > bytes;) {
        std::vector<Candidate> oldest;
        // A repository that is over the limit by itself goes first.
        m_database.run(
            "SELECT name, 0, cost, used FROM entries UNION ALL SELECT key, 1, cost, used * (cost <= ?1) FROM "
            "repositories ORDER BY 4 LIMIT 500 OFFSET ?2",
            {static_cast<std::int64_t>(std::min<std::uint64_t>(bytes, INT64_MAX)), passed_over},
            [&](const auto& row) {
                oldest.push_back(
                    {row.text(0), row.number(1) != 0, static_cast<std::uint64_t>(row.number(2))});
            });
        if (oldest.empty()) {
            break;
        }
        util::Strings names;
        for (auto candidate = oldest.begin(); candidate != oldest.end() && used > bytes; ++candidate) {
            if (!candidate->is_repository) {
                names.push_back(candidate->name);
            } else if (!m_repositories.remove(candidate->name)) {
                ++passed_over;
                if (candidate->cost <= bytes) {
                    continue;
                }
                oversized += candidate->cost; // No room that others gave up would be enough for it.
            }
            used -= std::min(used, candidate->cost);
        }
        m_entries.remove(names);
    }
    return used + oversized;
}

} // namespace mirror::store
