#include "shared_cache.hpp"

namespace mirror::bucket {

std::vector<Object> SharedCache::sync() {
    constexpr std::size_t k_batch = 500;
    auto known = table.all();
    auto listing = Record::list(m_bucket);
    if (listing.empty() && !known.empty()) {
        m_bucket.probe(); // It may have lost everything since the last one.
    }
    std::vector<Reading> readings;
    const auto add = [&](Reading reading) {
        if (readings.push_back(std::move(reading)); readings.size() == k_batch) {
            take_in(std::exchange(readings, {}));
        }
    };
    for (const auto& object : listing) {
        if (const auto row = known.extract(object.key); !row || row.mapped().version != object.version) {
            add({object.key, object.version, row ? row.mapped().subject : ""});
        }
    }
    for (const auto& [key, row] : known) {
        add({key, "", row.subject});
    }
    take_in(std::move(readings));
    return listing;
}

void SharedCache::look_up_url(const std::string& url) {
    const auto key = Record::key_of_url(url);
    const Outbox::Watch watch(outbox);
    const auto record = Record::read(m_bucket, key);
    if (!record || record->entries.empty()) {
        return;
    }
    // Whatever is left out here, such as a removal, is for `sync`. Most requests then write nothing.
    const auto rows = m_store.cache.entries.of_url(url);
    const auto is_news = [&](const store::CacheEntry& entry) {
        return std::ranges::none_of(rows, [&](const auto& own) {
            return own.variant == entry.variant && own.requested >= entry.requested;
        });
    };
    if (std::ranges::any_of(record->entries, is_news)) {
        std::vector<store::CacheSharing::Adoption> adoptions = {{url, record->entries}};
        adopt(adoptions, watch, [&] { table.put(key, *record, ""); });
    }
}

void SharedCache::take_in(std::vector<Reading> readings) {
    if (readings.empty()) {
        return;
    }
    const Outbox::Watch watch(outbox);
    for_each_at_once(readings,
                     [this](Reading& reading) { reading.record = Record::read(m_bucket, reading.key); });
    std::vector<store::CacheSharing::Adoption> adoptions;
    std::set<std::string> unfinished;
    for (auto& [key, version, subject, record] : readings) {
        subject = record && !record->subject.empty() ? record->subject : subject;
        if (!Record::is_repository_key(key)) {
            adoptions.push_back({subject, record ? record->entries : std::vector<store::CacheEntry>()});
        } else if (!record && (watch.has_changed(key) || !repositories.drop(subject))) {
            unfinished.insert(key);
        }
    }
    const auto note_in_table = [&] {
        for (const auto& adoption : adoptions) {
            if (!adoption.is_done) {
                unfinished.insert(Record::key_of_url(adoption.url));
            }
        }
        for (auto& [key, version, subject, record] : readings) {
            if (record) {
                record->subject = subject;
                table.put(key, *record, unfinished.contains(key) ? "" : version);
            } else if (!unfinished.contains(key)) {
                table.erase(key);
            }
        }
    };
    adopt(adoptions, watch, note_in_table);
}

/// Leaves alone the URLs that have changed here since `watch` began.
void SharedCache::adopt(std::vector<store::CacheSharing::Adoption>& adoptions, const Outbox::Watch& watch,
                        const std::function<void()>& note_in_table) {
    const auto is_settled = [&](const std::string& url) {
        return !watch.has_changed(Record::key_of_url(url));
    };
    for (const auto& heir : m_rows.adopt(adoptions, is_settled, note_in_table)) {
        m_files.note_shared(heir);
    }
}

std::set<std::string> SharedCache::queue_unshared() {
    std::set<std::string> names;
    for (const auto& [name, url] : m_rows.unshared()) {
        names.insert(name);
        queue_url(url);
    }
    for (auto& [url, removed] : table.unsent()) {
        queue_url(url, std::move(removed));
    }
    for (const auto& key : m_store.cache.repositories.keys()) {
        queue_repository(key);
    }
    return names;
}

void SharedCache::queue_url(const std::string& url, std::set<std::string> removed) {
    if (may_share(url)) {
        outbox.add({Record::key_of_url(url), url, std::move(removed)});
    }
}

void SharedCache::queue_retraction(const std::string& url, const std::string& name) {
    if (may_share(url)) {
        table.add_unsent(url, name);
        queue_url(url, {name});
    }
}

void SharedCache::queue_repository(const std::string& key) {
    outbox.add({.key = Record::key_of_repository(key), .subject = key, .is_large = true});
}

void SharedCache::send(const std::vector<Outbox::Item>& items) {
    std::vector<Sending> sendings;
    sendings.reserve(items.size());
    for (const auto& item : items) {
        sendings.push_back({item});
    }
    std::mutex mutex;
    std::exception_ptr failure;
    const auto attempt = [&](const std::function<void()>& work) {
        try {
            work();
        } catch (const std::exception&) {
            const std::scoped_lock lock(mutex);
            failure = std::current_exception();
        }
    };
    attempt(
        [&] { for_each_at_once(sendings, [&](Sending& sending) { attempt([&] { send_one(sending); }); }); });
    bool is_noted = false;
    attempt([&] {
        note_sent(sendings);
        is_noted = true;
    });
    for (auto& sending : sendings) {
        if (!sending.is_done || !is_noted) {
            outbox.add(std::move(sending.item));
        }
    }
    outbox.finish(items, failure != nullptr);
    if (failure) {
        std::rethrow_exception(failure);
    }
}

void SharedCache::send_one(Sending& sending) {
    auto& item = sending.item;
    if (Record::is_repository_key(item.key)) {
        repositories.send(item.subject, item.is_use);
        sending.is_done = true;
        return;
    }
    auto rows = m_rows.rows_of(item.subject);
    std::vector<store::CacheEntry> unshared;
    for (const auto& row : rows) {
        if (!row.is_shared) {
            unshared.push_back(row.entry);
        }
    }
    if (!item.is_large &&
        std::ranges::any_of(unshared, [](const auto& entry) { return entry.size >= k_smallest_large; })) {
        item.is_large = true;
        return;
    }
    sending.record = share_url(m_bucket, m_store.cache.entries,
                               {item.subject, std::move(rows), item.removed, item.is_use});
    sending.shared = std::move(unshared);
    sending.is_done = true;
}

/// An entry that lost to a newer one counts as shared too. The next sync then replaces it.
void SharedCache::note_sent(const std::vector<Sending>& sendings) {
    if (std::ranges::none_of(sendings, [](const Sending& sending) { return sending.record.has_value(); })) {
        return;
    }
    std::vector<store::CacheEntry> shared;
    for (const auto& sending : sendings) {
        shared.insert(shared.end(), sending.shared.begin(), sending.shared.end());
    }
    const auto note_in_table = [&] {
        for (const auto& sending : sendings) {
            if (sending.record) {
                table.put(sending.item.key, *sending.record, "");
                table.erase_unsent(sending.item.subject, sending.item.removed);
            }
        }
    };
    for (const auto& entry : m_rows.mark_shared(shared, note_in_table)) {
        m_files.note_shared(entry);
    }
}

} // namespace mirror::bucket
