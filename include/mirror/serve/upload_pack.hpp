#pragma once

#include "mirror/git/view.hpp"
#include "mirror/net/http/server.hpp"
#include "mirror/serve/reply.hpp"

namespace mirror::serve {

/// One question to `git upload-pack`.
struct UploadPackRequest {
    std::shared_ptr<const git::View> view;
    /// Whatever else git needs, kept for as long as it runs.
    std::shared_ptr<const void> resources;
    bool speaks_v2;
    /// Nothing for the advertisement. Git gets these very bytes, and its answer is kept under them.
    std::optional<std::string> request;
    bool wants_pack;
};

/// Runs git for a daemon's clients: a few at a time, once for all who ask the same, and not at all where its
/// answer has been kept. Copies are one runner, which several threads may use.
class UploadPack {
public:
    UploadPack(http::Server& server, const util::Path& scratch, util::OnWarning on_warning);

    /// How much of the disk answers may take. With 0, none is written there.
    void set_room(std::uint64_t bytes);

    /// Blocks. Nothing unless the answer has been kept.
    std::optional<util::FileSlice> recall(const UploadPackRequest& upload);
    /// The answer as git gives it, once the body is sent.
    std::unique_ptr<StreamedBody> ask(UploadPackRequest upload);

    struct State;

private:
    std::shared_ptr<State> m_state;
};

} // namespace mirror::serve
