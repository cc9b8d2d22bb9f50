#pragma once

#include "mirror/git/view.hpp"
#include "mirror/net/http/server.hpp"
#include "mirror/serve/reply.hpp"

namespace mirror::serve {

struct UploadPackRequest {
    std::shared_ptr<const git::View> view;
    /// Keeps alive whatever else git needs while it runs.
    std::shared_ptr<const void> resources;
    bool speaks_v2;
    /// Nothing for the ref advertisement. These exact bytes are git's input, and part of the cache key.
    std::optional<std::string> request;
    bool wants_pack;
};

/// Runs `git upload-pack`, a few processes at a time. Identical requests share one process, and responses are
/// cached. A clone that wants just what the stored packs hold gets those, and git packs nothing. Copies of
/// this object share their state. Safe to use from several threads.
class UploadPack {
public:
    UploadPack(http::Server& server, const util::Path& scratch, util::OnWarning on_warning);

    /// Limits the disk space for cached responses. With 0, none is written to disk.
    void set_room(std::uint64_t bytes);

    /// Blocks. Returns the cached response, if there is one.
    std::optional<util::FileSlice> find_cached(const UploadPackRequest& upload);
    /// Returns a body that runs git when it is sent.
    std::unique_ptr<StreamedBody> run(UploadPackRequest upload);

    struct State;

private:
    std::shared_ptr<State> m_state;
};

} // namespace mirror::serve
