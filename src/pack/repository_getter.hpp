#pragma once

#include "context.hpp"
#include "mirror/git/workspace.hpp"

namespace mirror::pack {

/// Fetches all that one pack needs from one repository. It is not thread-safe.
class RepositoryGetter {
public:
    /// Entries share a getter only if they agree in these.
    struct Options {
        bool shallow;
        model::Access access;
    };

    RepositoryGetter(Context& context, const address::RepositoryUrl& url, Options options);

    const std::string& name() const { return m_record.urls.at(0); }
    const model::Repository& record() const { return m_record; }
    /// What upstream last advertised.
    const git::Listing& listing() const { return m_listing; }
    const git::Repository& repository() { return workspace().repository(); }

    /// Adds URLs to serve it under and to fetch it from.
    void add_urls(const std::vector<address::RepositoryUrl>& urls);

    /// Fetches what an entry names. Returns its commits, the head first.
    util::Strings get_entry(const model::GitEntry& entry);
    /// Fetches the commits that submodules pin. Returns the error for each one that failed.
    std::map<std::string, util::Error> get_pins(const util::Strings& commits);

    /// Adds the objects to the insertion. Returns nothing if every fetch failed.
    std::optional<model::Repository> finish();

private:
    struct Connection {
        git::Remote remote;
        git::Listing listing;
        util::Retrier retrier;
        std::string url;
    };

    git::Workspace& workspace();
    git::Remote remote_at(const address::RepositoryUrl& url, util::Activity& activity);
    /// Runs `work` against each of the repository's sources until it succeeds. `pins` need no ref listing, so
    /// they are fetched in parallel with the first listing. If that succeeds, `work` is skipped.
    void with_source(const util::Strings& other_refs, const std::function<void(Connection&)>& work,
                     const util::Strings& pins = {});
    util::Error explained(const util::Error& error, const address::RepositoryUrl& url,
                          std::optional<util::Busy>& busy);
    Connection connect(const std::vector<address::RepositoryUrl>& candidates, const util::Strings& other_refs,
                       util::Activity& activity);
    void fetch_commits(Connection& connection, const util::Strings& commits);
    bool take_from_store(const util::Strings& commits);

    Context& m_context;
    std::vector<address::RepositoryUrl> m_urls;
    Options m_options;
    std::optional<git::Workspace> m_workspace;
    model::Repository m_record;
    git::Listing m_listing;
};

} // namespace mirror::pack
