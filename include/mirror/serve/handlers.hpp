#pragma once

#include "mirror/serve/file_handler.hpp"
#include "mirror/serve/git_handler.hpp"

namespace mirror::serve {

/// Answers a request for one of the daemon's own pages.
using PageHandler = std::function<Reply(const Query&)>;

/// Each handler answers one kind of request from what is held. They block on the disk and on git, so call
/// them on worker threads. Safe to use from several threads.
struct Handlers : util::Immovable {
    Handlers(const Holdings& holdings, const util::Path& scratch, UploadPack upload_pack,
             PageHandler own_pages)
        : files(holdings, scratch), git(holdings, scratch, std::move(upload_pack)),
          pages(std::move(own_pages)), rules(holdings.rules) {}

    FileHandler files;
    GitHandler git;
    PageHandler pages;
    std::shared_ptr<const policy::UrlRules> rules;
};

} // namespace mirror::serve
