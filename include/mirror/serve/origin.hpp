#pragma once

#include "mirror/net/policy/freshness.hpp"
#include "mirror/net/upstream/download.hpp"
#include "mirror/serve/lfs_links.hpp"

namespace mirror::serve {

/// What upstream said to a request for the whole of a URL.
struct Fetched {
    std::unique_ptr<upstream::Response> answer;
    /// With the headers that may be stored.
    policy::TimedResponse dated;
    bool is_storable = true;
    bool is_secure = true;
};

/// Downloads the whole of one URL in a form that can be stored. A redirect to a signed link is followed,
/// since the link would expire. Other redirects are for the client to follow.
class Origin {
public:
    enum class Secrets { may_show, hide };
    /// With a `link`, the content is an LFS object that lies there. To hide secrets, it also follows any
    /// redirect whose target holds one.
    Origin(std::shared_ptr<upstream::Client> client, const upstream::Request& request,
           std::optional<LfsLink> link, Secrets secrets = Secrets::may_show);

    /// Asks, with the `extra` headers. Throws upstream::Failure.
    http::Task<Fetched> fetch(const http::Headers& extra);
    /// The rest of `first` from `offset` on; null unless upstream can show that it is of the same content.
    http::Task<std::unique_ptr<upstream::Response>> resume(const http::Response& first, std::uint64_t offset);
    /// The URL that the client asked for.
    const util::Url& url() const { return m_url; }
    /// Empty if it is not known.
    std::string expected_sha256() const { return m_link ? m_link->sha256 : ""; }

private:
    util::Url m_url;
    std::optional<LfsLink> m_link;
    upstream::Download m_download;
};

} // namespace mirror::serve
