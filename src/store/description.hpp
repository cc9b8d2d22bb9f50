#pragma once

#include "layout.hpp"
#include "rows.hpp"

#include <vector>

// A description is a file that repeats one snapshot's rows. docs/formats.md specifies it.

namespace mirror::store {

struct Description {
    enum class State {
        settled, ///< ID
        coming,  ///< ID.new, from before its snapshot is committed.
        going,   ///< ID.old, from before its snapshot's removal is committed.
        partial, ///< ID.tmp
    };

    util::Path folder;
    std::int64_t id;
    State state = State::settled;

    util::Path path() const;
    Description as(State other) const { return {folder, id, other}; }
};

/// Files with other names are passed over.
std::vector<Description> descriptions_in(const util::Path& folder);

/// It appears whole or not at all. The caller syncs its folder.
void write_description(const Layout& layout, Database& database, const Description& description);

/// Returns its checksum. Throws if that is wrong, which shows only after `on_record` has had every line.
std::string read_description(const Description& description, const OnRecord& on_record = {});

/// Empty if that cannot be told. The file may be damaged.
std::string slot_named_in(const util::Path& description);

/// A description that a rebuild has set aside. It stands for a lost snapshot until that is imported again.
struct Loss {
    util::Path path;
    std::string slot;
};

std::vector<Loss> losses_in(const util::Path& folder);

/// The checksum that a description of that snapshot has.
std::string checksum_of_rows(Database& database, std::int64_t snapshot);

} // namespace mirror::store
