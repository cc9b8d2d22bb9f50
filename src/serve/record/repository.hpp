#pragma once

#include "mirror/address/repository_url.hpp"
#include "mirror/git/protocol.hpp"
#include "mirror/git/remote.hpp"
#include "mirror/git/view.hpp"
#include "mirror/git/workspace.hpp"
#include "mirror/store/insertion.hpp"

#include <set>

namespace mirror::record {

/// One upstream repository, of which just what clients ask for is fetched. Its refs are read once, so every
/// client sees the same. For one thread at a time.
class Repository {
public:
    Repository(const util::Path& folder, util::Progress& progress)
        : m_progress(progress), m_workspace(folder) {}

    struct Source {
        /// To be tried in this order.
        std::vector<address::RepositoryUrl> spellings;
        /// The client's Authorization header, if any.
        std::string authorization;
    };

    /// Asks upstream, unless it has answered before. Throws the last spelling's Error.
    const git::Listing& list(const Source& source, const std::stop_token& stop);
    bool is_listed() const { return m_listing.has_value(); }

    /// Notes which refs a client was shown.
    void note_shown(const util::Strings& prefixes);
    /// Like `note_shown`, for ls-refs. Also notes a client that only lists refs, as `git ls-remote` does.
    void note_listed(const util::Strings& prefixes);

    /// Fetches what the request needs, and returns a view that can answer it. Only after `list`.
    std::shared_ptr<const git::View> prepare_for(const git::UploadRequest& request,
                                                 const std::stop_token& stop);

    /// Hands the objects to the insertion. Nothing for an empty repository. Only after `list`.
    std::optional<model::Repository> finish(store::Insertion& insertion);
    /// After `finish`: true if a replay will list fewer refs than the command saw.
    bool has_lost_refs() const { return m_has_lost_refs; }

private:
    using Depth = std::uint64_t;
    static constexpr Depth k_whole = UINT64_MAX;

    git::Remote remote(const std::stop_token& stop, git::Remote::OnProgress on_progress = {}) const;
    void fetch(const util::Strings& ids, Depth depth, const std::stop_token& stop);
    std::vector<git::Want> wants_for(const util::Strings& ids) const;
    util::Strings tags_into(const util::Strings& tips);
    void fetch_listed();
    void describe();

    util::Progress& m_progress;
    git::Workspace m_workspace;
    git::Repository& m_objects = m_workspace.repository();
    model::Repository m_record;
    std::string m_authorization;
    std::optional<git::Listing> m_listing;
    std::set<std::string> m_shown;
    /// The refs that `git ls-remote` listed.
    std::set<std::string> m_listed;
    bool m_has_lost_refs = false;
    /// Refs that are neither branches nor tags, and that a client asked for by name.
    std::set<std::string> m_named;
    /// One for each fetch, since a fetch with a depth would cut the history of the others.
    std::vector<git::Contents> m_parts;
    std::map<std::string, Depth> m_depths;
    bool m_needs_whole_history = false;
    /// Nothing that `describe` goes by has changed since it ran.
    bool m_is_described = false;
    std::shared_ptr<const git::View> m_view;
};

} // namespace mirror::record
