#pragma once

#include "mirror/git/listing.hpp"
#include "mirror/git/repository.hpp"

namespace mirror::git {

/// A fetch keeps each id that it gets as a ref of this prefix and that id.
constexpr const char* k_fetched_prefix = "refs/fetched/";

/// An object to fetch, and the ref name or id to ask for it by.
struct Want {
    std::string name;
    std::string id;
};

/// Talks to an upstream repository with the user's own git settings, and never prompts. A failure throws a
/// transient Error, unless git's message shows that retrying is useless.
class Remote {
public:
    /// Gets the bytes that the current fetch has received, and an estimate of their total, or 0.
    using OnProgress = std::function<void(std::uint64_t, std::uint64_t)>;

    Remote(const Repository& workspace, std::string url, std::stop_token stop, OnProgress on_progress = {});

    /// Uses `environment` instead of the user's settings.
    Remote(const Repository& workspace, std::string url, util::Environment environment, std::stop_token stop,
           OnProgress on_progress = {});

    /// Sends this "Name: value" with every request over http.
    void add_header(const std::string& header);

    /// Where the user's git settings send its requests.
    struct Route {
        /// After any insteadOf.
        std::string url;
        /// What each insteadOf rule leads to.
        util::Strings rewrite_targets;
        /// Its http.proxy, which is empty for a direct connection. Unset if the environment decides.
        std::optional<std::string> proxy;
    };
    Route route() const;
    /// Sends every request over http through this proxy, whatever the user's settings and no_proxy say.
    void force_proxy(const std::string& proxy);

    /// Branches, tags, and those of `other_refs` that exist.
    Listing list(const util::Strings& other_refs) const;

    /// `depth` is empty, or one of git's --depth=N, --deepen=N and --unshallow.
    void fetch(const std::vector<Want>& wants, const std::string& depth) const;
    /// Git writes a file for each ref that it fetches, and compares each name with all that upstream has. So
    /// beyond this many refs, try `fetch_ids` first.
    static constexpr std::size_t k_most_by_name = 100;
    /// Fetches objects by id, and makes no refs. False if asking by name may do better: git is too old, or
    /// the fetch failed, and not clearly for a login, a rate limit or a lost connection.
    bool fetch_ids(const util::Strings& ids, const std::string& depth,
                   const util::Sink& on_message = {}) const;
    void fetch_branches_and_tags(const std::string& depth) const;
    /// Makes the workspace's branches and tags match upstream's. `on_message` gets each line that git prints.
    void fetch_as_mirror(const util::Sink& on_message) const;

private:
    void add_setting(const std::string& key, const std::string& value);
    /// The keys of the user's settings that match a regular expression.
    util::Strings keys_like(const std::string& pattern) const;
    void fetch_refspecs(const util::Strings& refspecs, const std::string& option,
                        const util::Sink& on_message = {}) const;
    util::Outcome attempt_fetch(const util::Strings& last_arguments, const std::string& option,
                                const util::Sink& on_message, std::string_view input) const;
    void run(const util::Strings& arguments, const util::Environment& environment,
             util::RunOptions options) const;
    /// As `run`, but leaves a failure of git's to the caller.
    util::Outcome attempt(const util::Strings& arguments, const util::Environment& environment,
                          util::RunOptions options) const;

    util::Path m_workspace;
    std::string m_url;
    util::Environment m_environment;
    std::stop_token m_stop;
    OnProgress m_on_progress;
};

} // namespace mirror::git
