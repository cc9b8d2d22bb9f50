#include "file_copies.hpp"

#include "bucket_content.hpp"
#include "layout.hpp"

#include <unistd.h>

namespace mirror::bucket {

std::int64_t last_use_of(const util::Path& file) {
    struct stat status {};
    stat(file.c_str(), &status);
    return std::max(status.st_atime, status.st_mtime) * 1'000'000;
}

FileCopies::FileCopies(Bucket& bucket, store::Store& store, util::Path scratch, bool keeps_copies,
                       util::OnWarning on_warning)
    : m_bucket(bucket), m_store(store), m_scratch(std::move(scratch)), m_keeps_copies(keeps_copies),
      m_on_warning(std::move(on_warning)) {}

store::Blob FileCopies::blob_of(const Body& body) const {
    return {m_store.root() / body.key(), body.sha256, body.size, m_store.root() / body.digests_key()};
}

store::Content FileCopies::open(const store::Blob& blob, store::Check check, store::BlobOpener& local) {
    const std::string name = blob.path.filename();
    Body body = {name != blob.sha256, name, blob.sha256, blob.size};
    if (body.size == 0) {
        return {util::FileSlice::in_memory(std::make_shared<const std::string>()), {}};
    }
    // Only this store may have a cached body.
    if (store::Content content; (m_keeps_copies || body.is_cached) &&
                                !store::damage_found_by([&] { content = local.open(blob, check); })) {
        if (!body.is_cached) {
            m_store.cache.eviction.touch(name);
        }
        if (content.checked) {
            content.checked->add_spare(read_from_bucket({std::move(body), local, true}));
        }
        return content;
    }
    if (const auto kept = m_checks.kept_copy_of(body)) {
        return local.open(*kept, check);
    }
    m_checks.require(body, check);
    return store::Content::of(read_from_bucket({std::move(body), local, false}), blob.size, {});
}

std::shared_ptr<store::CheckedReadable> FileCopies::read_from_bucket(Wanted wanted) {
    const auto size = wanted.body.size;
    return std::make_shared<BucketContent>(
        size, [this, own = std::move(wanted)](Transfer::Interest& interest) { return join(own, interest); });
}

std::shared_ptr<Transfer> FileCopies::join(const Wanted& wanted, Transfer::Interest& interest) {
    const auto& body = wanted.body;
    const std::scoped_lock lock(m_mutex);
    if (m_transfers.size() >= m_next_tidying) {
        std::erase_if(m_transfers, [](const auto& entry) { return entry.second.expired(); });
        m_next_tidying = 2 * m_transfers.size() + 100;
    }
    auto& known = m_transfers[body.name];
    if (auto transfer = known.lock(); transfer && transfer->join(interest)) {
        return transfer;
    }
    if (wanted.is_replacement) {
        m_on_warning(
            util::Error(blob_of(body).path.string() + " is damaged, so it is fetched from the bucket again"));
        m_store.cache.copies.forget(body.name);
        delete_copy(body.is_cached, body.name);
    }
    const auto file = m_scratch / ("part-" + util::random_hex(8));
    auto transfer = std::make_shared<Transfer>(m_bucket, m_threads, body, file, events_for(wanted, file));
    transfer->join(interest);
    known = transfer;
    return transfer;
}

Transfer::Events FileCopies::events_for(const Wanted& wanted, const util::Path& file) {
    const auto reserve = [this, body = wanted.body,
                          name = file.filename().string()](const std::shared_ptr<Transfer>& transfer,
                                                           std::uint64_t bytes, std::uint64_t more) {
        if (body.size > m_limit || !make_room(store::room_for(more))) {
            return false;
        }
        // What was fetched of a file stays for later readers. Evicting it destroys the transfer, and its
        // file.
        const auto is_idle = [transfer](const std::string&) { return transfer.use_count() == 1; };
        m_store.cache.copies.put(
            name, {store::room_for(bytes), store::CacheDatabase::now(), body.is_cached, is_idle});
        return true;
    };
    const auto on_whole = [this, wanted, file](const util::ChunkDigests& digests) {
        attempt([&] { keep(wanted, file, digests); });
    };
    const auto on_damage = [this, body = wanted.body] {
        if (body.is_cached && m_keeps_copies) { // Upstream can give it again.
            attempt([&] { m_store.cache.entries.remove({body.name}); });
        }
    };
    return {reserve, on_whole, on_damage};
}

/// A copy is not synced. If a power cut damages it, the next reader finds that out and replaces it.
void FileCopies::keep(const Wanted& wanted, const util::Path& file, const util::ChunkDigests& digests) {
    auto blob = blob_of(wanted.body);
    store::seal_blob(file);
    m_store.layout.give_to_owner(file);
    store::save_chunk_digests(blob.digests_file, digests);
    fs::rename(file, blob.path);
    m_store.cache.copies.forget(file.filename());
    add_copy(wanted.body, store::CacheDatabase::now());
    blob.chunk_states = digests.states;
    store::damage_found_by([&] { wanted.local.mark_verified(blob); }); // It may have been evicted already.
}

void FileCopies::add_copy(const Body& body, std::int64_t used) {
    const auto evict = [this, is_cached = body.is_cached](const std::string& name) {
        delete_copy(is_cached, name);
        return true;
    };
    m_store.cache.copies.put(body.name, {store::room_for(body.size), used, body.is_cached, evict});
}

void FileCopies::delete_copy(bool is_cached, const std::string& name) const {
    const auto blob = blob_of({is_cached, name, {}, 0});
    unlink(blob.path.c_str());
    unlink(blob.digests_file.c_str());
}

bool FileCopies::make_room_on_disk(std::uint64_t bytes) {
    // A disk that is smaller than the limit must still have room for the index to follow the bucket.
    const auto disk = fs::space(m_store.root());
    const auto wanted = bytes + std::clamp<std::uint64_t>(disk.capacity / 20, 4ULL << 20U, 1ULL << 30U);
    const auto lacking = wanted - std::min(wanted, disk.available);
    return m_store.cache.copies.evict(lacking) >= lacking;
}

bool FileCopies::make_room(std::uint64_t bytes) {
    auto& eviction = m_store.cache.eviction;
    const std::uint64_t limit = m_limit;
    const auto most = limit - std::min(limit, bytes);
    return make_room_on_disk(bytes) &&
           (eviction.committed_bytes() <= most || eviction.shrink_to(most) <= most);
}

void FileCopies::take_stock(const std::set<std::string>& unshared) {
    for (const bool is_cached : {false, true}) {
        for (const auto& file :
             util::entries_of(is_cached ? m_store.layout.cached_files() : m_store.layout.blobs())) {
            if (const std::string name = file.filename(); !unshared.contains(name)) {
                add_copy({is_cached, name, {}, util::size_on_disk(file)}, last_use_of(file));
            }
        }
    }
}

void FileCopies::note_shared(const store::CacheEntry& entry) {
    const Body body = {true, entry.name, entry.sha256, entry.size};
    if (!m_keeps_copies) {
        delete_copy(true, entry.name);
    } else if (fs::exists(blob_of(body).path)) {
        add_copy(body, store::CacheDatabase::now());
    }
}

/// For work whose failure must not fail a reader.
void FileCopies::attempt(const std::function<void()>& work) const {
    try {
        work();
    } catch (const util::Error& error) {
        m_on_warning(error.about("the local copy of the bucket was not updated"));
    }
}

} // namespace mirror::bucket
