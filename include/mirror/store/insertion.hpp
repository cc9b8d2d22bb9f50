#pragma once

#include "mirror/git/repository.hpp"
#include "mirror/store/clashes.hpp"
#include "mirror/store/objects.hpp"
#include "mirror/store/scratch.hpp"
#include "mirror/store/store.hpp"
#include "mirror/util/file.hpp"

namespace mirror::store {

struct Addition {
    std::string slot;
    const model::Snapshot* snapshot;
};

enum class OnPinnedClash { refuse, replace };

/// Adds snapshots to a store, all or nothing. Content waits in a scratch folder until `commit`, and gc is
/// kept out for as long as this lives. Content may be added from several threads.
class Insertion {
public:
    explicit Insertion(Store& store);

    const util::Path& scratch() const { return m_scratch.path(); }

    /// Takes over a verified file, which must lie in the store.
    void add_blob(const util::Path& file, const util::ChunkDigests& digests);
    /// Takes the objects of `repository` that the store lacks from `source`, which is unusable afterwards.
    void add_objects(git::Repository& source, const model::Repository& repository);

    /// The store's undamaged packs of a repository, with any that wait to be committed.
    std::vector<git::Pack> usable_packs(const std::string& repository_key);

    /// Throws if `commit` would be refused, and changes nothing.
    void rehearse(const std::vector<Addition>& additions, OnPinnedClash policy);
    /// The same, but it returns what `commit` would.
    std::vector<Clash> find_clashes(const std::vector<Addition>& additions, OnPinnedClash policy) {
        return write_index(additions, policy, false);
    }
    /// Returns what the additions override in other snapshots. A snapshot also replaces its own salvage.
    std::vector<Clash> commit(const std::vector<Addition>& additions, OnPinnedClash policy);

private:
    struct Objects {
        SortedPacks stored;
        std::vector<git::Pack> added;
        /// The exactness note that came with a pack.
        std::optional<std::string> note{};
    };

    std::vector<Clash> write_index(const std::vector<Addition>& additions, OnPinnedClash policy, bool keep);
    bool is_worth_proving(const std::string& repository_key);
    void note_exact_packs(const std::string& repository_key);
    void retire_damaged_packs(const std::string& repository_key);

    Store& m_store;
    util::FileLock m_lock;
    Scratch m_scratch;
    std::mutex m_mutex;
    /// The files' paths, by SHA-256. A path object would take several times the memory.
    std::map<std::string, std::string> m_blobs;
    std::vector<util::ChunkDigests> m_chunk_digests;
    std::map<std::string, Objects> m_objects;
};

} // namespace mirror::store
