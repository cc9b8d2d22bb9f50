#pragma once

#include "git_recorder.hpp"
#include "mirror/serve/fill.hpp"
#include "mirror/serve/lfs_links.hpp"

namespace mirror::record {

/// What a Recording consists of.
struct Shared {
    Shared(store::Store& store, std::shared_ptr<upstream::Client> client, std::string logins)
        : insertion(store), netrc(std::move(logins)), upstream(std::move(client)) {}

    store::Insertion insertion;
    const std::string netrc;
    const std::shared_ptr<upstream::Client> upstream;
    Ledger ledger{insertion.scratch()};
    GitRecorder git{insertion.scratch() / "git", ledger};
    serve::Fills fills{};
    serve::LfsLinks links{};
};

} // namespace mirror::record
