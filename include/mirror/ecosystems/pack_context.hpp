#pragma once

#include "mirror/ecosystems/profile.hpp"
#include "mirror/model/manifest.hpp"
#include "mirror/model/package.hpp"
#include "mirror/net/http/message.hpp"
#include "mirror/util/environment.hpp"
#include "mirror/util/error.hpp"
#include "mirror/util/jobs.hpp"
#include "mirror/util/progress.hpp"

namespace mirror::ecosystems {

/// A file that an entry has been resolved to.
struct PinnedFile : model::FileEntry {
    /// What the package index says about the file.
    std::optional<model::Package> package{};
    /// Credentials were needed to find it.
    bool credentials = false;
    /// If set, these are downloaded instead of `urls`, with no rewrite. If `path` is set, they only record
    /// where the resolver got the file.
    std::vector<util::Url> sources{};
    /// For what `pins` cannot express. Throws unless these are the right bytes.
    std::function<void(const util::FileSlice&)> check{};
    /// Gives the headers for a request. `was_refused` says that the last ones did not work.
    std::function<http::Headers(bool was_refused)> authorize{};
    /// The name to show, if the URL would say little.
    std::string label{};
    /// The user has chosen to trust its source, although that speaks plain http.
    bool is_pinned_as_it_comes = false;
    /// As its index or lock gives it, to plan by; 0 if that does not.
    std::uint64_t size = 0;
};

/// Those that the entry is selected for, or else this machine's.
inline util::Strings platforms_of(const model::Entry& entry) {
    return entry.platforms.empty() ? util::Strings{model::own_platform()} : entry.platforms;
}

/// The file of trusted roots that the user has named, for a solver; empty for the system's.
inline std::string chosen_roots() {
    const auto file =
        util::Environment::current().first_of({"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"});
    return file.empty() ? file : fs::absolute(file).string();
}

/// The services that a pack offers to an ecosystem's resolver. Safe to use from several threads.
class PackContext {
public:
    static constexpr std::size_t k_usual_jobs = 8;
    static constexpr std::size_t k_packages_per_job = 8;

    /// Most packages are small, so unless `max_jobs` is set, far more of them are fetched at once.
    PackContext(util::Progress& display, std::size_t max_jobs, Profile profile)
        : progress(display),
          jobs(max_jobs == 0 ? k_usual_jobs : max_jobs, max_jobs == 0 ? k_packages_per_job : 1),
          target(std::move(profile)) {}
    virtual ~PackContext() = default;

    struct Page {
        std::string text;
        /// Where the redirects led.
        util::Url url;
        bool credentials;
        http::Response head{};
    };
    struct Question {
        std::string method;
        util::Url url;
        http::Headers headers{};
        std::optional<std::string> body{};
    };
    /// Fetches a small document, with retries. It applies no rewrite.
    virtual Page read_page(const util::Url& url, const std::string& accept, model::Access access) = 0;
    /// As `read_page`, for an API whose refusals the caller explains. So a 401 or a 404 is returned.
    virtual Page ask(const Question& question, model::Access access) = 0;
    /// A file to be served at `url` that has this text, which came from `source`.
    PinnedFile document(const model::Entry& entry, const util::Url& url, const util::Url& source,
                        std::string_view text) const;
    /// Gets a file now, to be read. If the resolver also returns it, it is not fetched again.
    virtual util::FileSlice fetch(const PinnedFile& file) = 0;
    /// Packs a repository, and returns those of `paths` that its head has. A failure goes to `fail`, and
    /// gives nothing. It runs jobs, so no job may call it.
    virtual std::optional<std::map<std::string, std::string>> add_repository(const model::GitEntry& entry,
                                                                             const util::Strings& paths) = 0;
    /// Where to fetch `url` from.
    virtual util::Url rewritten(const util::Url& url, model::Access access) const = 0;
    /// The environment for a solver. An anonymous one has none of the user's logins or settings.
    virtual util::Environment environment(model::Access access) = 0;
    /// Lets scanned entries reach the host and port of a URL from the user's own settings, even on loopback.
    virtual void allow_site(const util::Url& url) = 0;
    /// Asks for a URL that a child program failed on. Throws if that shows a rate limit, a bad certificate, a
    /// proxy's login or a refused address, since such programs do not name the remedy.
    virtual void diagnose(const util::Url& url, model::Access access) = 0;
    /// A folder that lasts as long as the pack.
    virtual const util::Path& scratch() const = 0;

    /// Reports a failure to get `what` for `entry`. This ends the pack, or warns and records an omission.
    virtual void fail(const model::Entry& entry, const std::string& what, const util::Error& error) = 0;
    /// Runs `work`, and hands any Error to `fail`.
    void attempt(const model::Entry& entry, const std::string& what, const std::function<void()>& work) {
        try {
            work();
        } catch (const util::Error& error) {
            fail(entry, what, error);
        }
    }

    util::Progress& progress;
    util::Jobs jobs;
    const Profile target;
    /// The downloads are for a daemon's cache, which answers only the very requests that it has seen.
    bool is_for_cache = false;
    /// By platform, the Python versions of the environments that have been resolved so far, into which pip
    /// will install. No job may use this.
    std::map<std::string, util::Strings> packed_pythons;
};

} // namespace mirror::ecosystems
