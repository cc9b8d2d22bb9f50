#include "index_sync.hpp"

#include "mirror/store/browser.hpp"

namespace mirror::bucket {

void IndexSync::run(const util::OnWarning& on_warning) {
    constexpr int k_most_attempts = 20;
    for (int attempts = 1; !attempt(on_warning); ++attempts) {
        if (attempts == k_most_attempts) {
            throw util::Error("the snapshots in " + m_bucket.url() + " change faster than they can be read",
                              "Try again.", util::Error::Kind::transient);
        }
    }
}

IndexSync::Indexed IndexSync::read_index() {
    if (const auto version = m_store.index.version(); m_index_version != version) {
        m_indexed.clear();
        for (const auto& summary : store::Browser(m_store, {}).summaries()) {
            m_indexed.emplace_back(summary.slot, summary.item.bucket_key);
        }
        m_index_version = version;
    }
    return m_indexed;
}

bool IndexSync::attempt(const util::OnWarning& on_warning) {
    const auto indexed = read_index();
    const auto version = m_index_version;
    const Catalogue catalogue(m_bucket);
    auto wanted = catalogue.current();
    std::erase_if(wanted, [&](const Object& object) {
        const auto damaged = m_damaged.find(object.key);
        return damaged != m_damaged.end() && damaged->second == object.version;
    });

    // The index can only append. So a description that arrives late takes all later ones out, and in again.
    std::size_t kept = 0;
    util::Strings unwanted;
    std::map<std::string, std::string> slots_by_key;
    for (const auto& [slot, key] : indexed) {
        if (kept < wanted.size() && wanted[kept].key == key) {
            ++kept;
        } else {
            unwanted.push_back(slot);
            slots_by_key[key] = slot;
        }
    }
    std::vector<std::optional<Described>> added(wanted.size() - kept);
    util::Jobs(k_requests_at_once).for_each(added.size(), [&](std::size_t i) {
        const auto& key = wanted[kept + i].key;
        auto held = slots_by_key.contains(key) ? m_store.index.find(slots_by_key.at(key)) : std::nullopt;
        added[i] = held ? Described{key, std::move(*held)} : read_described(m_bucket, key);
    });
    if (std::ranges::any_of(added, [](const auto& described) { return !described; })) {
        return false;
    }
    bool has_new_damage = false;
    for (std::size_t i = 0; i < added.size(); ++i) {
        if (added[i]->damage) {
            m_damaged[added[i]->key] = wanted[kept + i].version;
            on_warning(damaged_description(m_bucket, *added[i]).about("a snapshot is left out"));
            has_new_damage = true;
        }
    }
    if (has_new_damage || (unwanted.empty() && added.empty())) {
        return !has_new_damage;
    }

    bool is_unchanged = false;
    m_store.index.transact([&] {
        is_unchanged = m_store.index.version() == version; // Another process may share this copy.
        if (is_unchanged) {
            for (const auto& slot : unwanted) {
                m_store.index.remove(slot);
            }
            for (const auto& described : added) {
                m_store.index.put(described->snapshot.name, described->snapshot);
            }
        }
        return is_unchanged;
    });
    return is_unchanged;
}

} // namespace mirror::bucket
