#pragma once

#include "mirror/git/full_clone.hpp"
#include "mirror/git/repository.hpp"
#include "mirror/util/folder.hpp"

#include <mutex>
#include <set>
#include <span>

namespace mirror::git {

/// A throwaway repository that presents some snapshots' refs over the store's objects. It never changes.
class View {
public:
    /// `parts` come in the order of their import.
    View(const util::Path& scratch, const std::vector<util::Path>& object_folders,
         std::span<const Contents> parts);

    bool is_shallow() const { return m_is_shallow; }

    /// True if a ref's name starts with `start`, after refs/, refs/heads/ or refs/tags/.
    bool has_name_like(const std::string& start) const;

    /// True if `git fetch` would find a ref by that name, short or full.
    bool has_ref(const std::string& name) const;

    /// The first of `wants` that these snapshots do not hold, even if the store does.
    std::optional<std::string> first_unheld(const util::Strings& wants) const;

    /// The stored packs, if together they are just what the clone asks for. Otherwise none.
    std::vector<Pack> packs_for(const FullClone& clone) const;

    /// `protocol` is for GIT_PROTOCOL: "version=2", or empty for the old one.
    util::Command upload_pack(std::string_view protocol, bool advertise) const;

private:
    util::TempFolder m_folder;
    Repository m_repository;
    util::Strings m_tips; ///< Sorted.
    Refs m_refs;
    bool m_is_shallow;
    /// Held while git runs, so that many clients that want one commit cost only one walk of the history.
    mutable std::mutex m_mutex;
    mutable std::set<std::string> m_found_commits;
};

// Merges the copies of one repository that several snapshots hold. In a conflict, the later copy wins.

struct Advertisement {
    Refs refs;
    /// A full ref name, or a commit id where HEAD must be detached.
    std::string head;

    std::string head_commit() const { return is_object_id(head) ? head : refs.at(head); }
};

/// The refs and HEAD to serve, before any branches for pins.
Advertisement unite_refs(std::span<const Contents> parts);

/// Sets the shallow boundary of the merged history: a commit is on it only if no part holds its parents.
/// `repository` must see the objects of every part. Returns the tips of all the parts.
util::Strings unite_history(Repository& repository, std::span<const Contents> parts);

} // namespace mirror::git
