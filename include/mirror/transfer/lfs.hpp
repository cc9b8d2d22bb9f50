#pragma once

#include "mirror/proxy/lfs_service.hpp"
#include "mirror/upstream/client.hpp"

namespace mirror::transfer {

/// Where upstream's LFS server said that an object can be had.
struct Link {
    util::Url url;
    http::Headers headers;
    std::string sha256;
    /// The link was given for a login.
    bool credentials;
};

/// The latest links, by the URL that clients were given in their place.
class Links {
public:
    void add(const util::Url& object, Link link);
    std::optional<Link> find(const util::Url& object);

private:
    std::mutex m_mutex;
    std::map<std::string, Link> m_newer;
    std::map<std::string, Link> m_older;
};

/// Asks upstream, remembers its links, and answers with links that lead back through this daemon. Throws
/// upstream::Failure.
http::Task<proxy::Reply> relink_batch(upstream::Client& client, Links& links, const proxy::Query& query,
                                      const proxy::LfsBatch& batch);

} // namespace mirror::transfer
