#pragma once

#include "mirror/git/lfs.hpp"
#include "mirror/net/upstream/client.hpp"
#include "mirror/serve/reply.hpp"

namespace mirror::serve {

/// A request to Git LFS's batch API.
struct LfsBatch {
    /// Goes by the method and the path, so that the body need not have been read.
    static bool is_asked_for(const Query& query);
    /// Throws BadMessage.
    explicit LfsBatch(const Query& query);

    /// Where the object is held.
    util::Url url_of(const git::LfsPointer& object) const;

    /// Links to each object that `can_be_had`, and calls the others misses.
    Reply answer(const Query& query, const std::function<bool(const util::Url&)>& can_be_had) const;

    util::Url endpoint;
    bool is_download = false;
    std::vector<git::LfsPointer> objects;
};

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
