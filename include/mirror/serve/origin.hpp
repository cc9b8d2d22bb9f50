#pragma once

#include "mirror/net/policy/freshness.hpp"
#include "mirror/serve/lfs_links.hpp"

namespace mirror::serve {

/// What upstream said to a request for the whole of a URL.
struct Fetched {
    std::unique_ptr<upstream::Answer> answer;
    /// With the headers that may be stored.
    policy::TimedResponse dated;
    bool is_storable = true;
    bool is_secure = true;
};

/// Where the whole of one URL's content comes from.
class Origin {
public:
    /// With a `link`, the content is an LFS object that lies there.
    Origin(std::shared_ptr<upstream::Client> client, upstream::Request request, std::optional<LfsLink> link);

    /// Also follows any redirect whose target holds a secret, for a reply that has to be kept.
    void hide_secrets() { m_hides_secrets = true; }

    /// Asks, with `extra` headers, and follows a redirect to a signed link. Throws upstream::Failure.
    http::Task<Fetched> fetch(const http::Headers& extra);

    /// The rest of `first` from `offset` on; null unless upstream can show that it is of the same content.
    http::Task<std::unique_ptr<upstream::Answer>> resume(const http::Response& first, std::uint64_t offset);

    /// Empty if it is not known.
    std::string expected_sha256() const { return m_link ? m_link->sha256 : ""; }

private:
    std::optional<util::Url> target_to_follow(const http::Response& response, const util::Url& from,
                                              bool is_first) const;

    std::shared_ptr<upstream::Client> m_client;
    upstream::Request m_request;
    std::optional<LfsLink> m_link;
    bool m_hides_secrets = false;
};

} // namespace mirror::serve
