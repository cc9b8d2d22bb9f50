#pragma once

#include "context.hpp"

namespace mirror::cache {

/// What upstream said to a request for the cache.
struct Fetched {
    std::unique_ptr<upstream::Answer> answer;
    /// With the headers that may be stored.
    policy::Dated dated;
    bool is_storable = true;
    bool is_secure = true;
};

/// Where the whole of one URL's content comes from.
class Origin {
public:
    /// With a `link`, the content is an LFS object that lies there.
    Origin(std::shared_ptr<upstream::Client> client, const proxy::Query& query, std::optional<Link> link,
           std::optional<std::chrono::seconds> patience);

    /// Asks, with `extra` headers, and follows a redirect to a signed link. Throws upstream::Failure.
    http::Task<Fetched> fetch(const http::Headers& extra);

    /// The rest of `first` from `offset` on; null unless upstream can show that it is of the same content.
    http::Task<std::unique_ptr<upstream::Answer>> resume(const http::Response& first, std::uint64_t offset);

    /// Empty if it is not known.
    std::string expected_sha256() const { return m_link ? m_link->sha256 : ""; }

private:
    std::shared_ptr<upstream::Client> m_client;
    upstream::Request m_request;
    std::optional<Link> m_link;
};

} // namespace mirror::cache
