#pragma once

#include "mirror/net/upstream/client.hpp"
#include "mirror/serve/handlers.hpp"
#include "mirror/serve/lfs.hpp"
#include "mirror/serve/request_body.hpp"

namespace mirror::serve {

/// What a daemon does where its snapshots do not answer: refuse and list the request (offline), fetch and
/// keep it (cache), or fetch and record it (record). The Dispatcher calls it on I/O threads, unless a
/// function says that it blocks. Any of them may throw upstream::Failure.
class Mode {
public:
    virtual ~Mode() = default;

    /// Null for a mode that opens no connection.
    virtual upstream::Client* upstream() = 0;

    /// True if the download can go straight to `on_file_miss`, since a look-up would find nothing.
    virtual bool is_sure_miss(const Query& /*query*/) { return false; }
    /// Blocks. Answers a download without upstream, if it can. `held` is the snapshots' reply, if any.
    virtual std::optional<Reply> answer_locally(const Query& query, std::optional<Reply>& held) = 0;
    /// Called if `answer_locally` returned nothing, with whatever it left in `held`.
    virtual http::Task<Reply> on_file_miss(const Query& query, std::optional<Reply> held) = 0;
    /// Called for every git fetch, since what it wants and the age of the refs decide whether it is a miss.
    virtual http::Task<Reply> on_git_fetch(const Query& query, RequestBody& body, GitRequest request,
                                           HeldRepository held) = 0;
    /// `held` answers the batch from what is held, and lists the other objects as its misses.
    virtual http::Task<Reply> on_lfs_batch(const Query& query, const LfsBatch& batch, Reply held) = 0;

    /// Called when looking up a repository or an LFS object fails. Return true to treat it as not held.
    virtual bool tolerates(const util::Error& /*failure*/) { return false; }

    // A mode with an upstream relays all other requests, such as uploads.
    virtual void before_relay(const Query& /*query*/) {}
    /// Blocks.
    virtual void after_relay(const Query& /*query*/, const Reply& /*reply*/) {}
};

} // namespace mirror::serve
