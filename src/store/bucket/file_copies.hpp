#pragma once

#include "body_checks.hpp"
#include "mirror/store/store.hpp"
#include "transfer.hpp"

namespace mirror::bucket {

/// Gives the bucket's files, from local copies where it can, and keeps copies of those that it fetches.
class FileCopies {
public:
    /// Without `keeps_copies`, every byte comes from the bucket.
    FileCopies(Bucket& bucket, store::Store& store, util::Path scratch, bool keeps_copies,
               util::OnWarning on_warning);

    /// As store::Remote::open.
    store::Content open(const store::Blob& blob, store::Check check, store::BlobOpener& local);

    /// For a command: checks these now, so that `open` need not. With `keeps`, it also gives them from the
    /// scratch folder.
    void read_ahead(std::vector<Body> bodies, bool keeps) { m_checks.read_ahead(std::move(bodies), keeps); }

    std::uint64_t limit() const { return m_limit; }
    void set_limit(std::uint64_t bytes) { m_limit = bytes; }
    /// Evicts until that many more bytes fit within the limit and on the disk, if it can.
    bool make_room(std::uint64_t bytes);
    bool make_room_on_disk(std::uint64_t bytes);
    /// Lists among the store's Copies the files that an earlier daemon kept, but not the bodies named
    /// `unshared`.
    void take_stock(const std::set<std::string>& unshared);
    /// Does the same for a cached body, if it is here. Without `keeps_copies`, deletes it instead.
    void note_shared(const store::CacheEntry& entry);

private:
    /// What every reader of one body needs.
    struct Wanted {
        Body body;
        store::BlobOpener& local;
        /// Its local copy has turned out to be damaged.
        bool is_replacement;
    };

    store::Blob blob_of(const Body& body) const;
    std::shared_ptr<store::CheckedReadable> read_from_bucket(Wanted wanted);
    std::shared_ptr<Transfer> join(const Wanted& wanted, Transfer::Interest& interest);
    Transfer::Events events_for(const Wanted& wanted, const util::Path& file);
    void keep(const Wanted& wanted, const util::Path& file, const util::ChunkDigests& digests);
    void add_copy(const Body& body, std::int64_t used);
    void delete_copy(bool is_cached, const std::string& name) const;
    void attempt(const std::function<void()>& work) const;

    Bucket& m_bucket;
    store::Store& m_store;
    util::Path m_scratch;
    bool m_keeps_copies;
    util::OnWarning m_on_warning;
    BodyChecks m_checks{m_bucket, m_scratch};
    std::atomic<std::uint64_t> m_limit = 0;
    std::mutex m_mutex;
    /// By the body's name.
    std::map<std::string, std::weak_ptr<Transfer>> m_transfers;
    std::size_t m_next_tidying = 0;
    /// Last, so that they end before the rest is destroyed.
    Threads m_threads;
};

/// When a file was last read or written, as CacheDatabase::now counts.
std::int64_t last_use_of(const util::Path& file);

} // namespace mirror::bucket
