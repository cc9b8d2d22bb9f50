#include "index_sync.hpp"

#include "mirror/store/browser.hpp"

namespace mirror::bucket {

namespace {

/// It has the version too, since the object may be restored from a backup.
std::string key_of_stand_in(const Object& description) {
    return description.key + '@' + description.version;
}

/// Nothing in it can be trusted, so each entry is made to name content that no bucket has.
void make_stand_in(model::Snapshot& snapshot, const Object& description) {
    snapshot.bucket_key = key_of_stand_in(description);
    snapshot.description = "Its description is damaged";
    for (auto& file : snapshot.files) {
        file.make_plain();
        file.set_digests({std::string(util::digest_length("sha256"), '0'), 1});
        file.pins.clear();
        file.secure = true;
    }
    for (auto& repository : snapshot.repositories) {
        repository.contents = {{}, std::string(repository.contents.head.size(), 'f'), "damaged", {}, {}};
        repository.bucket_packs.clear();
    }
}

} // namespace

bool is_stand_in(const model::Snapshot& snapshot) {
    return util::contains(snapshot.bucket_key, "@");
}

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
    const auto& wanted = catalogue.current();
    if (wanted.empty() && !indexed.empty()) {
        m_bucket.probe(); // It may have lost everything since the last one.
    }

    // The index can only append. So a description that arrives late takes all later ones out, and in again.
    std::size_t kept = 0;
    util::Strings unwanted;
    std::map<std::string, std::string> slots_by_key;
    for (const auto& [slot, key] : indexed) {
        if (kept < wanted.size() && (key == wanted[kept].key || key == key_of_stand_in(wanted[kept]))) {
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
    for (std::size_t i = 0; i < added.size(); ++i) {
        if (added[i]->damage) {
            on_warning(damaged_description(m_bucket, *added[i]));
            make_stand_in(added[i]->snapshot, wanted[kept + i]);
        }
    }
    if (unwanted.empty() && added.empty()) {
        return true;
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
