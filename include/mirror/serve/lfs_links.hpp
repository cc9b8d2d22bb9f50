#pragma once

#include "mirror/net/upstream/client.hpp"
#include "mirror/serve/lfs_handler.hpp"

namespace mirror::serve {

/// Where upstream's LFS server said that an object can be had.
struct LfsLink {
    util::Url url;
    http::Headers headers;
    std::string sha256;
    /// The link was given for a login.
    bool credentials;
};

/// The latest links, by the URL that clients were given in their place.
class LfsLinks {
public:
    void add(const util::Url& object, LfsLink link);
    std::optional<LfsLink> find(const util::Url& object);

private:
    std::mutex m_mutex;
    std::map<std::string, LfsLink> m_newer;
    std::map<std::string, LfsLink> m_older;
};

/// Asks upstream, remembers its links, and answers with links that lead back through this daemon. Throws
/// upstream::Failure.
http::Task<Reply> relink_batch(upstream::Client& client, LfsLinks& links, const Query& query,
                               const LfsBatch& batch);

} // namespace mirror::serve
