#pragma once

#include "git_recorder.hpp"
#include "mirror/net/upstream/netrc.hpp"
#include "mirror/serve/fill.hpp"
#include "mirror/serve/lfs_links.hpp"

namespace mirror::record {

/// What a Recording consists of.
struct Shared {
    Shared(store::Store& store, const upstream::Settings& settings)
        : insertion(store), netrc(upstream::read_netrc(settings.user.value())),
          upstream(upstream::make_client(settings)) {}

    store::Insertion insertion;
    const std::string netrc;
    const std::shared_ptr<upstream::Client> upstream;
    Ledger ledger{insertion.scratch()};
    GitRecorder git{insertion.scratch() / "git", ledger};
    serve::Fills fills{};
    serve::LfsLinks links{};
};

} // namespace mirror::record
