#pragma once

#include "mirror/git/remote.hpp"
#include "mirror/util/retry.hpp"

#include <set>

namespace mirror::pack {

/// The repository that upstream is fetched into. Fetching never touches the store, whose objects it only
/// borrows, and what an interrupted pack left in it is built upon.
class Workspace {
public:
    /// `complete_tips` are in `borrowed` with all their history, so upstream need not send that again.
    Workspace(const util::Path& folder, bool shallow, const std::vector<git::Pack>& borrowed,
              const util::Strings& complete_tips);

    git::Repository& repository() { return m_repository; }

    /// True if all are here, with all their history unless the workspace is shallow.
    bool holds(const util::Strings& ids) const;

    /// Makes `holds` true, as far as upstream's own history goes.
    void fetch(const git::Remote& remote, util::Retrier& retrier, const std::vector<git::Want>& wants);
    /// One attempt at that for these commits. False if `fetch` has more to do, or a failure to report.
    bool try_fetch(const git::Remote& remote, const std::vector<git::Want>& wants);
    /// For commits that cannot be asked for by id.
    void fetch_everything(const git::Remote& remote, util::Retrier& retrier);

    /// True if each is here with its history down to the workspace's boundary.
    bool reaches(const util::Strings& ids) const;
    /// The commits whose parents a snapshot of `tips` would lack.
    util::Strings boundary_of(const util::Strings& tips);

private:
    std::vector<git::Want> lacking(const std::vector<git::Want>& wants) const;
    std::set<std::string> boundary_under(const util::Strings& tips) const;
    void deepen(const git::Remote& remote, util::Retrier& retrier, const std::vector<git::Want>& wants);

    git::Repository m_repository;
    bool m_shallow;
    std::uint64_t m_step = 16;
};

} // namespace mirror::pack
