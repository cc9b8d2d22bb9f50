#pragma once

#include "layout.hpp"
#include "rows.hpp"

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

} // namespace mirror::store
