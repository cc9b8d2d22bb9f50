#pragma once

#include "mirror/address/repository_url.hpp"
#include "mirror/git/protocol.hpp"
#include "mirror/serve/holdings.hpp"
#include "mirror/serve/reply.hpp"
#include "mirror/serve/upload_pack.hpp"

namespace mirror::serve {

/// A request of git's smart HTTP protocol.
struct GitRequest {
    enum class Step { advertise, upload, push };

    Step step;
    address::RepositoryUrl repository;

    /// Nothing if the query is not one of git's.
    static std::optional<GitRequest> parse(const Query& query);
};

/// What the store holds of one repository. It cannot be removed while this object lives.
struct HeldRepository {
    /// Null if nothing is held.
    std::shared_ptr<const git::View> view;
    bool is_in_snapshot = false;
    std::optional<store::CachedRepository> cached;
    /// The cache has a copy but must not serve it, since upstream now refuses the repository.
    bool is_withdrawn = false;
    /// Set if only a bucket has the cache's copy, and has failed to give it.
    std::optional<util::Error> outage{};
    /// For the packs that came from a bucket.
    std::vector<store::LeasedObjects> leases{};
};

bool speaks_v2(const http::Request& request);
/// Throws BadMessage unless the query's body is a request to upload-pack.
git::UploadRequest parse_upload(const Query& query);

/// A 200 reply with the content type that git expects for `step`.
Reply git_reply(Outcome outcome, GitRequest::Step step, std::string body);

/// Answers git through `git upload-pack`.
class GitHandler {
public:
    GitHandler(Holdings holdings, util::Path scratch, UploadPack upload_pack)
        : m_holdings(std::move(holdings)), m_scratch(std::move(scratch)),
          m_upload_pack(std::move(upload_pack)) {}

    // These three block.
    bool is_in_snapshot(const address::RepositoryUrl& url) const;
    HeldRepository find(const address::RepositoryUrl& url);
    Reply serve(const Query& query, const GitRequest& request, const HeldRepository& held);

private:
    /// A repository's view, and what it was made from.
    struct CachedView {
        std::mutex mutex;
        std::string sources;
        std::shared_ptr<const git::View> view;
    };

    /// Reuses the repository's last view, unless its sources have changed.
    std::shared_ptr<const git::View> view_of(const std::string& key,
                                             const std::vector<store::Held<model::Repository>>& rows,
                                             const std::optional<store::CachedRepository>& cached);

    Holdings m_holdings;
    util::Path m_scratch;
    UploadPack m_upload_pack;
    std::mutex m_mutex;
    std::map<std::string, CachedView> m_views;
};

} // namespace mirror::serve
