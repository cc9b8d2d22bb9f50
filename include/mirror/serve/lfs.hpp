#pragma once

#include "mirror/git/tree.hpp"
#include "mirror/net/upstream/client.hpp"
#include "mirror/serve/reply.hpp"

namespace mirror::serve {

/// A request to Git LFS's batch API.
struct LfsBatch {
    /// Looks only at the method and the path, so the body need not be loaded.
    static bool is_asked_for(const Query& query);
    /// Throws BadMessage.
    explicit LfsBatch(const Query& query);

    /// The URL that the object is stored under.
    util::Url url_of(const git::LfsPointer& object) const;

    /// Links to each object that `is_available`, and reports the others as misses.
    Reply answer(const Query& query, const std::function<bool(const util::Url&)>& is_available) const;

    util::Url endpoint;
    bool is_download = false;
    std::vector<git::LfsPointer> objects;
};

/// A download link from upstream's LFS server.
struct LfsLink {
    util::Url url;
    http::Headers headers;
    std::string sha256;
    /// The batch request that got the link had credentials.
    bool credentials;
};

/// Upstream's most recent links, keyed by the URLs that clients were given instead.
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
