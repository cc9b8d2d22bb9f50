#pragma once

#include "mirror/git/repository.hpp"
#include "mirror/store/index.hpp"
#include "mirror/store/objects.hpp"
#include "mirror/store/scratch.hpp"
#include "mirror/store/store.hpp"
#include "mirror/util/file.hpp"
#include "mirror/util/progress.hpp"

namespace mirror::store {

struct Addition {
    std::string slot;
    const model::Snapshot* snapshot;
};

/// A URL or a ref that an existing snapshot serves, and that a new snapshot would serve differently.
struct Clash {
    std::string what;
    std::string other_snapshot;
    /// True for a file with a checksum, and for a tag.
    bool pinned;
    /// The item itself is still served. What changes is another spelling of its URL, its name on an index, or
    /// a branch with its tag's name. That is only warned of, since both snapshots may be right.
    bool is_indirect = false;
};

/// Warns of each pinned item that a snapshot packed or recorded here has overridden.
void warn_of_pinned(const std::vector<Clash>& clashes, util::Progress& progress);

enum class OnPinnedClash { refuse, replace };

/// Adds snapshots to a store, all or nothing. Content waits in a scratch folder until `commit`, and gc is
/// kept out for as long as this lives. Content may be added from several threads.
class Insertion {
public:
    explicit Insertion(Store& store);

    const util::Path& scratch() const { return m_scratch.path(); }

    /// Takes over a verified file, which must lie under the store's tmp/.
    void add_blob(const util::Path& file, const std::string& sha256);
    /// Takes the objects of `repository` that the store lacks from `source`, which is unusable afterwards.
    void add_objects(git::Repository& source, const model::Repository& repository);

    /// The store's undamaged packs of a repository, with any that wait to be committed.
    std::vector<git::Pack> usable_packs(const std::string& repository_key);

    /// Throws if `commit` would be refused, and changes nothing.
    void rehearse(const std::vector<Addition>& additions, OnPinnedClash policy);
    /// Returns what the additions override in other snapshots.
    std::vector<Clash> commit(const std::vector<Addition>& additions, OnPinnedClash policy);

private:
    struct Objects {
        SortedPacks stored;
        std::vector<git::Pack> added;
    };

    std::vector<Clash> write_index(const std::vector<Addition>& additions, OnPinnedClash policy, bool keep);
    void retire_damaged_packs(const std::string& repository_key);

    Store& m_store;
    util::FileLock m_lock;
    Scratch m_scratch;
    std::mutex m_mutex;
    std::map<std::string, util::Path> m_blobs;
    std::map<std::string, Objects> m_objects;
};

} // namespace mirror::store
