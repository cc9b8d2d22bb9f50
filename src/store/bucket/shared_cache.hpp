#pragma once

#include "file_copies.hpp"
#include "outbox.hpp"
#include "shared_repositories.hpp"

namespace mirror::bucket {

/// Keeps the local copy's cache the same as the bucket's, in both directions. The rows of all URLs are here,
/// so that an index can list every package. Bodies come only when they are read. Safe to use from several
/// threads.
class SharedCache {
public:
    SharedCache(Bucket& bucket, store::Store& store, FileCopies& files, util::Path scratch)
        : table(store.cache.database), repositories(bucket, store, table, std::move(scratch)),
          m_bucket(bucket), m_store(store), m_files(files), m_rows(store.cache.entries) {}

    /// Takes in every record that has changed or gone. Returns the listing.
    std::vector<Object> sync();
    void look_up_url(const std::string& url);

    /// Queues what an earlier daemon did not get to send. Returns the names of the bodies that only this
    /// store has.
    std::set<std::string> queue_unshared();
    void queue_url(const std::string& url, std::set<std::string> removed = {});
    /// As store::Remote::note_retraction.
    void queue_retraction(const std::string& url, const std::string& name);
    void queue_repository(const std::string& key);
    /// Sends what `outbox.take` gave. What fails is queued again, and one of the failures is thrown.
    void send(const std::vector<Outbox::Item>& items);

    RecordTable table;
    SharedRepositories repositories;
    Outbox outbox;

private:
    struct Reading {
        std::string key;
        std::string version;
        /// What the table had for the key.
        std::string subject;
        std::optional<Record> record{};
    };
    struct Sending {
        Outbox::Item item;
        /// Set once the bucket has a URL's change.
        std::optional<Record> record{};
        std::vector<store::CacheEntry> shared{};
        bool is_done = false;
    };

    void take_in(std::vector<Reading> readings);
    void adopt(std::vector<store::CacheSharing::Adoption>& adoptions, const Outbox::Watch& watch,
               const std::function<void()>& note_in_table);
    void send_one(Sending& sending);
    void note_sent(const std::vector<Sending>& sendings);

    Bucket& m_bucket;
    store::Store& m_store;
    FileCopies& m_files;
    store::CacheSharing m_rows;
};

} // namespace mirror::bucket
