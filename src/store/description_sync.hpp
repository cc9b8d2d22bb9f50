#pragma once

#include "descriptions.hpp"

#include <exception>

namespace mirror::store {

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
