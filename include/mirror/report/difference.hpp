#pragma once

#include "mirror/model/snapshot.hpp"

#include <set>
#include <tuple>

// What differs between two snapshots, for the person who must approve an update.

namespace mirror::report {

/// How an item differs: one of its sides is null if it was added or removed.
template <typename Item>
struct Sides {
    const Item* before = nullptr;
    const Item* after = nullptr;

    const Item& latest() const { return after != nullptr ? *after : *before; }
};

/// A package, a model, a data set or an image.
struct PackageName {
    std::string ecosystem;
    std::string name;

    bool operator==(const PackageName&) const = default;
    bool operator<(const PackageName& other) const {
        return std::tie(ecosystem, name) < std::tie(other.ecosystem, other.name);
    }
};

struct FileChange : Sides<model::File> {
    /// Those of the file's URLs that the change is at, redacted.
    util::Strings urls;
    /// Set if the URL has changed too, as when a package was built again.
    std::string old_url{};
    std::optional<PackageName> package{};
    std::string version{};
    /// It only says where a branch or a tag of a hub leads, so its content is meant to change.
    bool is_pointer = false;
};

/// One whose versions or files differ. It has no versions on a side that lacks it.
struct PackageChange {
    PackageName package;
    std::set<std::string> before{};
    std::set<std::string> after{};
    std::size_t added_files = 0;
    std::size_t removed_files = 0;
    std::size_t changed_files = 0;
};

/// An id is empty on the side that lacks the ref.
struct RefChange {
    std::string name;
    std::string before;
    std::string after;
};

struct RepositoryChange : Sides<model::Repository> {
    /// Redacted, as the mirrors are.
    std::string url;
    /// HEAD counts as one.
    std::vector<RefChange> refs{};
    /// Those that are held by id.
    util::Strings added_commits{};
    util::Strings removed_commits{};
    util::Strings added_mirrors{};
    util::Strings removed_mirrors{};
    bool was_shallow = false;
    bool is_shallow = false;
};

/// It points into both snapshots, which must outlive it. Each list is sorted.
struct Difference {
    Difference(const model::Snapshot& before, const model::Snapshot& after);

    bool is_empty() const { return files.empty() && packages.empty() && repositories.empty(); }

    /// With the files of packages.
    std::vector<FileChange> files;
    std::vector<PackageChange> packages;
    std::vector<RepositoryChange> repositories;
    /// Those that only the later snapshot answers for.
    util::Strings new_hosts;
};

} // namespace mirror::report
