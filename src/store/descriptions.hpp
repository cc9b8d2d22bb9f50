#pragma once

#include "layout.hpp"
#include "rows.hpp"

#include <exception>
#include <vector>

namespace mirror::store {

/// A description is a file that repeats one snapshot's rows, so that the index can be rebuilt from it.
/// docs/formats.md specifies it.
struct Description {
    enum class State {
        committed, ///< ID
        adding,    ///< ID.new, while the snapshot is being committed.
        removing,  ///< ID.old, while the snapshot's removal is being committed.
        partial,   ///< ID.tmp
        removed,   ///< ID.gone, for a removed snapshot whose rows a full disk has no room to delete.
    };

    util::Path folder;
    std::int64_t id;
    State state = State::committed;

    util::Path path() const;
    Description as(State other) const { return {folder, id, other}; }
};

/// Skips files with any other name.
std::vector<Description> descriptions_in(const util::Path& folder);

/// Writes a description of the records that `list_records` gives, and returns its checksum.
std::string stream_description(const std::function<void(const OnRecord&)>& list_records,
                               const util::Sink& sink);
/// Writes the file atomically. The caller syncs its folder.
void write_description(const Layout& layout, Database& database, const Description& description);

/// Returns the checksum. A wrong one throws, but only after `on_record` has seen every line.
std::string read_description(const Description& description, const OnRecord& on_record = {});
/// The same for the bytes that `stream` gives.
std::string read_description(const std::string& name, const std::function<void(const util::Sink&)>& stream,
                             const OnRecord& on_record);

/// Reads the slot from a description that may be damaged; empty if it is not found.
std::string slot_named_in(const util::Path& description);

/// A damaged description that a rebuild has set aside. It marks a lost snapshot until that is imported again.
struct LostSnapshot {
    util::Path path;
    std::string slot;
};

std::vector<LostSnapshot> lost_snapshots_in(const util::Path& folder);

/// The checksum that the snapshot's description should have.
std::string checksum_of_rows(Database& database, std::int64_t snapshot);

/// Keeps the descriptions consistent with the index.
///
/// A change is staged in the descriptions, then committed to the index, and then finished. After a crash
/// between these steps, an intact index decides whether the change happened. A rebuild counts it as done,
/// which is safe because content is in place before a change begins and is deleted only after it ends.
///
/// On a full disk the index cannot change, so a rename to ID.gone commits a removal instead. `catch_up` hides
/// such a snapshot until it can delete the rows.
///
/// Everything but `is_up_to_date` needs Layout::lock_index.
class DescriptionSync {
public:
    DescriptionSync(const Layout& layout, Database& database) : m_layout(layout), m_database(database) {}

    bool is_up_to_date();

    /// Updates the descriptions after a crash, or after an older version that wrote none. Throws
    /// DamagedDatabase if the index is not intact. A failure to write a description is returned rather than
    /// thrown, so that snapshots can still be removed from a full disk.
    std::exception_ptr catch_up();
    void catch_up_or_throw();

    /// Throws if the last `catch_up` had to hide rows, since the index cannot be changed until they are gone.
    void require_no_hidden_rows() const;
    /// Removes a snapshot without writing to the index. Call `catch_up` afterwards.
    void mark_removed(std::int64_t snapshot);

    struct Change {
        std::vector<std::int64_t> added;
        std::vector<std::int64_t> removed;

        static Change between(const Slots& before, const Slots& after);
    };
    /// Call it inside the transaction that made the change.
    void stage(const Change& change);
    /// Call it after that transaction has committed.
    void finish(const Change& change);
    /// Deletes the marker of each lost snapshot that has been imported again, or was never imported.
    void clear_restored_markers();

    Description description_of(std::int64_t snapshot) const { return {m_layout.descriptions(), snapshot}; }

private:
    void finish_removals();
    void drop_outdated(const Slots& slots);
    void describe_missing(const Slots& slots);

    const Layout& m_layout;
    Database& m_database;
    std::optional<util::Error> m_removal_failure;
};

} // namespace mirror::store
