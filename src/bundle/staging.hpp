#pragma once

#include "mirror/bundle/archive.hpp"
#include "mirror/store/insertion.hpp"
#include "mirror/store/partial_files.hpp"

namespace mirror::bundle {

/// Takes one bundle's content into an Insertion. What it has copied outlasts a killed process, for the next
/// import of the same content. It must live until the insertion has committed.
class Staging : util::Immovable {
public:
    /// `path` is the bundle's.
    Staging(store::Store& store, store::Insertion& insertion, const Index& index, const util::Path& path);
    /// Deletes what was copied and not committed, unless `keep` was called.
    ~Staging();

    /// For a failure that a second attempt may not meet.
    void keep() { m_is_kept = true; }

    /// Reads the whole bundle and checks it, or only the rest if an earlier import was killed. The same if it
    /// `is_salvaged`, for which the caller holds the lock on partial files.
    void read(Reader& reader, bool is_salvaged, util::Progress& progress);

    /// Reads what is intact, and returns what is not, by the members' SHA-256s. The caller holds the lock on
    /// partial files.
    std::map<std::string, Archive::Copied> salvage(const Archive& archive, util::Progress& progress);

    /// Whether the store has that file, or will have it after the commit.
    bool has_file(const model::File& file);
    /// Writes the delta's pieces, as far as they have been read, into what was salvaged of a file. Returns
    /// whether that is now whole. The caller holds the lock on partial files.
    bool complete(const model::File& file);
    /// Throws unless all of the repository at that position is then at hand.
    void add_repository(const Reader& reader, std::size_t position, util::Progress& progress);

private:
    struct Wanted {
        /// A string takes less memory than a path.
        std::string path;
        bool is_file = false;
        bool is_read = false;
        /// It goes among the partial files, where it stays if some chunks are damaged.
        bool is_partial = false;
    };
    enum class Mode { import, after_salvage, salvage };

    /// Chooses the members to copy. Throws unless the store's disk has room for them.
    void plan(Mode mode);
    void want(const std::string& sha256, bool is_file);
    bool has_history(const model::Repository& repository);
    void accept(const util::ChunkDigests& digests);
    using OnCopied = std::function<void(const Member&, Archive::Copied)>;
    void copy_wanted(const Archive& archive, const OnCopied& on_damaged, util::Progress& progress);

    store::Store& m_store;
    store::Insertion& m_insertion;
    const Index& m_index;
    std::string m_label;
    store::PartialFiles m_partial;
    store::ResumeFolder m_folder;
    /// The members to copy, by SHA-256.
    std::map<std::string, Wanted> m_wanted;
    /// The files that were whole in the store, or have been completed.
    std::set<std::string> m_held;
    /// The positions of those whose packs are not needed.
    std::set<std::size_t> m_held_repositories;
    bool m_has_leftovers = false;
    bool m_is_kept = false;
};

} // namespace mirror::bundle
