#pragma once

#include "mirror/git/remote.hpp"
#include "mirror/util/jobs.hpp"

#include <set>

namespace mirror::git {

/// The repository that upstream is fetched into. It borrows the store's objects but never changes the store.
/// It reuses whatever an interrupted pack left in it.
class Workspace {
public:
    /// For fetches that each have their own depth.
    explicit Workspace(const util::Path& folder) : m_repository(folder), m_shallow(false) {}
    /// `complete_tips` are in `borrowed` with all their history, so upstream need not send that again.
    Workspace(const util::Path& folder, bool shallow, const std::vector<Pack>& borrowed,
              const util::Strings& complete_tips);

    Repository& repository() { return m_repository; }

    /// True if all are here, with all their history unless the workspace is shallow.
    bool holds(const util::Strings& ids) const;

    /// Makes `holds` true, as far as upstream's own history goes.
    void fetch(const Remote& remote, util::Retrier& retrier, const std::vector<Want>& wants);
    /// One attempt at `fetch`. If it returns false, call `fetch` to finish or to get the error.
    bool try_fetch(const Remote& remote, const std::vector<Want>& wants);
    /// Fetches `wants` to `depth`, or in full, as if only the histories of `complete_tips` were here. The
    /// repository's shallow boundary is then that of this fetch alone.
    void fetch_apart(const Remote& remote, util::Retrier& retrier, std::vector<Want> wants,
                     std::optional<std::uint64_t> depth, const util::Strings& complete_tips);
    /// After `fetch_apart`, fetches objects that need no more history, such as tags.
    void fetch_more(const Remote& remote, util::Retrier& retrier, std::vector<Want> wants);
    /// For commits that cannot be asked for by id.
    void fetch_everything(const Remote& remote, util::Retrier& retrier);

    /// True if each is here with its history down to the workspace's boundary.
    bool reaches(const util::Strings& ids) const;
    /// The commits whose parents a snapshot of `tips` would lack.
    util::Strings boundary_of(const util::Strings& tips);

private:
    void start_over();
    /// True if it asked by id, and so got just the objects that were wanted.
    bool fetch_wants(const Remote& remote, const std::vector<Want>& wants, const std::string& depth);
    void fetch_once(const Remote& remote, std::vector<Want>& wants, std::vector<Want> needed,
                    const std::string& depth);
    std::vector<Want> lacking(const std::vector<Want>& wants) const;
    std::set<std::string> boundary_under(const util::Strings& tips) const;
    void deepen(const Remote& remote, util::Retrier& retrier, const std::vector<Want>& wants);

    Repository m_repository;
    bool m_shallow;
    std::uint64_t m_step = 16;
};

} // namespace mirror::git
