#pragma once

#include "mirror/model/manifest.hpp"
#include "mirror/model/package.hpp"
#include "mirror/util/environment.hpp"
#include "mirror/util/error.hpp"
#include "mirror/util/jobs.hpp"
#include "mirror/util/progress.hpp"

namespace mirror::ecosystems {

/// A file that an entry has been resolved to.
struct PinnedFile : model::FileEntry {
    /// What its index says of it.
    std::optional<model::Package> package{};
    /// Finding it took credentials.
    bool credentials = false;
    /// Where to download it from, in the place of `urls` and with no rewrite. With a `path`, where a solver
    /// got it.
    std::vector<util::Url> sources{};
};

/// What a pack lends to an ecosystem while that resolves its entries. Several threads may use it.
class PackContext {
public:
    PackContext(util::Progress& display, std::size_t most_jobs) : progress(display), jobs(most_jobs) {}
    virtual ~PackContext() = default;

    struct Page {
        std::string text;
        /// Where the redirects led.
        util::Url url;
        bool credentials;
    };
    /// Fetches a small document, with retries. It applies no rewrite.
    virtual Page read_page(const util::Url& url, const std::string& accept, bool anonymous) = 0;
    /// Where to fetch `url` from.
    virtual util::Url rewritten(const util::Url& url, bool anonymous) const = 0;
    /// For the programs that fetch for an anonymous entry.
    virtual util::Environment anonymous_environment() = 0;
    /// A folder that lasts as long as the pack.
    virtual const util::Path& scratch() const = 0;

    /// Deals with a failure to get `what` for `entry`: it ends the pack, or becomes a warning and an
    /// omission.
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
};

} // namespace mirror::ecosystems
