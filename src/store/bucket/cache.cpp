#include "mirror/store/bucket/cache.hpp"

#include "cached_git.hpp"
#include "parts.hpp"

namespace mirror::bucket {
namespace {

void pull_record(Bucket& bucket, const Record& record, store::Store& target, const util::Path& scratch) {
    auto& cache = target.cache;
    for (auto entry : record.entries) {
        const auto is_same = [&](const auto& own) {
            return own.variant == entry.variant && own.requested >= entry.requested;
        };
        if (std::ranges::none_of(cache.entries.of_url(entry.url), is_same)) {
            const auto path = scratch / entry.name;
            entry.set_digests(download(bucket, body_of(entry), util::File::create(path).sink()));
            cache.entries.put(std::move(entry), {path});
        }
    }
    if (record.repository) {
        const auto lease = cache.repositories.lease(record.subject);
        const auto writing = cache.repositories.lock_for_writing(record.subject);
        restore_repository(bucket, record, target, scratch);
    }
}

std::optional<store::CachedItem> item_in(const Record& record) {
    if (!record.repository) {
        return record.entries.empty() ? std::nullopt : std::optional(store::CachedItem::of(record.entries));
    }
    std::uint64_t size = 0;
    for (const auto& body : record.bodies()) {
        size += body.size;
    }
    return store::CachedItem::of(*record.repository, size, record.is_withdrawn);
}

/// Runs `act` on the keys of several matching records at once, and then visits one at a time.
void act_on_matches(Bucket& bucket, const std::string& glob,
                    const std::function<void(const std::string&)>& act, const store::VisitCached& visit) {
    const auto objects = Record::list(bucket);
    std::mutex mutex;
    for_each_at_once(objects, [&](const Object& object) {
        if (const auto item = item_in(Record::read(bucket, object.key).value_or(Record()));
            item && item->matches(glob)) {
            act(object.key);
            const std::scoped_lock lock(mutex);
            visit(*item);
        }
    });
}

} // namespace

store::CacheUsage cache_usage(const Replica& replica) {
    store::CacheUsage usage;
    for (const auto& record : Record::list(replica.parts.bucket)) {
        ++(Record::is_repository_key(record.key) ? usage.repositories : usage.entries);
    }
    for (const auto& body : list_bodies(replica.parts.bucket, k_cache_folders)) {
        usage.bytes += body.size;
    }
    return usage;
}

bool is_cached(const Replica& replica, const std::string& url, const std::string& repository_key) {
    auto& bucket = replica.parts.bucket;
    return bucket.stat(Record::key_of_url(url)) || bucket.stat(Record::key_of_repository(repository_key));
}

void remove_cached(const Replica& replica, const std::string& url, const std::string& repository_key) {
    purge(replica.parts.bucket, Record::key_of_url(url));
    purge(replica.parts.bucket, Record::key_of_repository(repository_key));
}

void for_each_match(const Replica& replica, const std::string& glob, const store::VisitCached& visit) {
    act_on_matches(
        replica.parts.bucket, glob, [](const std::string&) {}, visit);
}

void remove_matches(const Replica& replica, const std::string& glob, const store::VisitCached& visit) {
    auto& bucket = replica.parts.bucket;
    act_on_matches(
        bucket, glob, [&](const std::string& key) { purge(bucket, key); }, visit);
}

store::CacheUsage push_cache(const Replica& replica, store::Store& source, util::Progress& progress) {
    auto& bucket = replica.parts.bucket;
    std::map<std::string, std::vector<store::CacheSharing::Row>> by_url;
    std::uint64_t total = 0;
    for (auto& entry : source.cache.entries.all()) {
        if (auto url = entry.url; may_share(url)) {
            total += entry.size;
            by_url[std::move(url)].push_back({std::move(entry), false});
        }
    }
    std::vector<UrlChange> changes;
    changes.reserve(by_url.size());
    for (auto& [url, rows] : by_url) {
        changes.push_back({url, std::move(rows)});
    }
    util::Activity activity(progress, "the cache");
    std::mutex mutex;
    store::CacheUsage pushed;
    for_each_at_once(changes, [&](UrlChange& change) {
        const auto record = share_url(bucket, source.cache.entries, change);
        const std::scoped_lock lock(mutex);
        pushed.entries += record.entries.empty() ? 0U : 1U;
        for (const auto& row : change.rows) {
            activity.advance(pushed.bytes += row.entry.size, total);
        }
        if (record.entries.empty()) {
            progress.warn("left out, since it is damaged or was evicted meanwhile: " + change.url);
        }
    });
    for (const auto& key : source.cache.repositories.keys()) {
        if (share_repository(bucket, source, key, replica.parts.scratch.path())) {
            ++pushed.repositories;
        } else {
            progress.warn("left out, since it is damaged or was evicted meanwhile: " + key);
        }
    }
    return pushed;
}

store::CacheUsage pull_cache(const Replica& replica, store::Store& target, util::Progress& progress) {
    auto& bucket = replica.parts.bucket;
    const auto objects = Record::list(bucket);
    if (objects.empty()) {
        return {};
    }
    target.cache.database.create();
    const store::Scratch scratch(target.layout);
    const util::Activity activity(progress, "the cache");
    std::mutex mutex;
    store::CacheUsage pulled;
    for_each_at_once(objects, [&](const Object& object) {
        const auto record = Record::read(bucket, object.key).value_or(Record());
        if (const auto problem =
                store::damage_found_by([&] { pull_record(bucket, record, target, scratch.path()); })) {
            progress.warn("left out: " + record.subject + ": " + *problem);
        } else if (const std::scoped_lock lock(mutex); !record.subject.empty()) {
            ++(record.repository ? pulled.repositories : pulled.entries);
        }
    });
    target.cache.entries.commit();
    return pulled;
}

} // namespace mirror::bucket
