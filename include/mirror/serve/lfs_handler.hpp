#pragma once

#include "mirror/git/lfs.hpp"
#include "mirror/serve/reply.hpp"
#include "mirror/util/json.hpp"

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

/// Makes one object of a batch's answer link to `url`, by the way that the client came.
void link_lfs_object(util::json::object& object, const util::Url& url, const Query& query);

} // namespace mirror::serve
