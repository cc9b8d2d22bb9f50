#pragma once

#include "mirror/ecosystems/pack_context.hpp"
#include "mirror/net/upstream/blocking_client.hpp"
#include "mirror/pack/pack.hpp"
#include "mirror/store/insertion.hpp"
#include "mirror/util/jobs.hpp"
#include "repositories.hpp"
#include "scanned_access.hpp"

namespace mirror::pack {

class Warmer;

/// A file that the pack has.
struct GotFile {
    model::File record;
    /// Where its bytes wait for the commit; empty if the store has them.
    util::Path path;

    util::FileSlice open(store::Store& store) const {
        return path.empty() ? util::FileSlice(store.content.open_file(record, store::Check::size))
                            : util::FileSlice::open(path);
    }
};

/// What the threads of one pack share.
class Context : public ecosystems::PackContext {
public:
    Context(store::Store& into, const model::Manifest& manifest, const PackOptions& chosen,
            util::Progress& display, Warmer* warming = nullptr);
    ~Context() override;

    Page read_page(const util::Url& url, const std::string& accept, model::Access access) override;
    Page ask(const Question& question, model::Access access) override;
    util::FileSlice fetch(const ecosystems::PinnedFile& file) override;
    std::optional<std::map<std::string, std::string>> add_repository(const model::GitEntry& entry,
                                                                     const util::Strings& paths) override;
    util::Url rewritten(const util::Url& url, model::Access access) const override;
    util::Environment environment(model::Access access) override;
    void diagnose(const util::Url& url, model::Access access) override;
    void allow_site(const util::Url& url) override { scanned.allow(url); }
    const util::Path& scratch() const override { return insertion.scratch(); }
    void fail(const model::Entry& entry, const std::string& what, const util::Error& error) override;

    std::vector<model::Omission> omissions();
    /// What `fetch` got for this file, if it was called.
    std::optional<GotFile> fetched(const model::FileEntry& file);

    upstream::BlockingClient& client(model::Access access);
    /// Warns of each retry under the name `what`.
    util::Retrier retrier(const std::string& what);

    /// The URLs to try for a repository: the rewritten one if a rewrite applies, or else https and then the
    /// URL as written.
    std::vector<address::RepositoryUrl> candidate_urls(const address::RepositoryUrl& url,
                                                       model::Access access) const;

    store::Store& store;
    const PackOptions& options;
    /// Null unless the downloads are only for the cache of a daemon.
    Warmer* const warmer;

    store::Insertion insertion;
    store::ResumeFolder downloads;
    ScannedAccess scanned{progress};
    Repositories repositories{*this};

private:
    std::string proxy_url(model::Access access);
    const address::Rewrites& rewrites(model::Access access) const {
        return access == model::Access::anonymous ? m_anonymous_rewrites : m_rewrites;
    }

    address::Rewrites m_rewrites;
    address::Rewrites m_anonymous_rewrites;
    std::mutex m_mutex;
    std::vector<model::Omission> m_omissions;
    upstream::BlockingClient m_client{util::Environment::current()};
    upstream::BlockingClient m_anonymous_client{util::Environment::current(),
                                                upstream::BlockingClient::Access::anonymous};
    std::map<model::Access, ChildProxy> m_proxies;
    std::map<std::pair<std::string, model::Access>, GotFile> m_fetched;
    std::map<std::string, std::mutex> m_fetching;
};

} // namespace mirror::pack
