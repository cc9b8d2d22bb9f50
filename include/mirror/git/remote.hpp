#pragma once

#include "mirror/git/repository.hpp"

namespace mirror::git {

/// What upstream advertises.
struct Listing {
    Refs refs;
    /// For each annotated tag's name, the object under it.
    Refs peeled;
    std::string head;           ///< Empty if upstream's HEAD leads nowhere.
    std::string default_branch; ///< Without refs/heads/.
    /// Upstream was given a password, a token or an ssh key.
    bool credentials = false;
};

/// An object to fetch, and the ref name or id to ask for it by.
struct Want {
    std::string name;
    std::string id;
};

/// Talks to an upstream repository with the user's own git settings, and never prompts.
/// A failure is an Error, of the transient kind unless git's words show that retrying is useless.
class Remote {
public:
    /// `on_progress` gets the number of bytes that the current fetch has received.
    Remote(const Repository& workspace, std::string url, std::stop_token stop,
           std::function<void(std::uint64_t)> on_progress = {});

    /// With `environment` in the place of the user's settings.
    Remote(const Repository& workspace, std::string url, util::Environment environment, std::stop_token stop,
           std::function<void(std::uint64_t)> on_progress = {});

    /// Sends this "Name: value" with every request over http.
    void add_header(const std::string& header);

    /// Branches, tags, and those of `other_refs` that exist.
    Listing list(const util::Strings& other_refs) const;

    /// `depth` is empty, or one of git's --depth=N, --deepen=N and --unshallow.
    void fetch(const std::vector<Want>& wants, const std::string& depth) const;
    void fetch_branches_and_tags(const std::string& depth) const;
    /// Makes the workspace's branches and tags the same as upstream's. `on_words` gets all that git says
    /// meanwhile.
    void fetch_as_mirror(const util::Sink& on_words) const;

private:
    void fetch_refspecs(const util::Strings& refspecs, const std::string& option,
                        const util::Sink& on_words = {}) const;
    void run(const util::Strings& arguments, const util::Environment& environment,
             util::RunOptions options) const;

    util::Path m_workspace;
    std::string m_url;
    util::Environment m_environment;
    std::stop_token m_stop;
    std::function<void(std::uint64_t)> m_on_progress;
};

} // namespace mirror::git
