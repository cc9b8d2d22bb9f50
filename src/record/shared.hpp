#pragma once

#include "git_recorder.hpp"
#include "mirror/fetch/netrc.hpp"
#include "mirror/proxy/fill.hpp"
#include "mirror/transfer/lfs.hpp"

namespace mirror::record {

/// What a Recording consists of.
struct Shared {
    Shared(store::Store& store, const upstream::Settings& settings)
        : insertion(store), netrc(fetch::read_netrc(settings.user.value())),
          upstream(std::make_shared<upstream::Client>(settings, "mirror-" + util::random_hex(6))) {}

    store::Insertion insertion;
    const std::string netrc;
    const std::shared_ptr<upstream::Client> upstream;
    Ledger ledger{insertion.scratch()};
    GitRecorder git{insertion.scratch() / "git", ledger};
    proxy::Fills fills{};
    transfer::Links links{};
};

} // namespace mirror::record
