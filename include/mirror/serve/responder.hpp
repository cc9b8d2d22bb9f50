#pragma once

#include "mirror/serve/file_handler.hpp"
#include "mirror/serve/git_handler.hpp"

namespace mirror::serve {

/// Answers a request for one of the daemon's own pages.
using PageHandler = std::function<Reply(const Query&)>;

/// Decides the reply to a request, from the store alone. It blocks on the disk and on git, so it belongs on a
/// worker thread; several may call it at once.
class Responder {
public:
    Responder(const Holdings& holdings, const util::Path& scratch, UploadPack runner, PageHandler pages)
        : files(holdings, scratch), git(holdings, scratch, std::move(runner)), m_pages(std::move(pages)) {}

    Reply answer(const Query& query);

    FileHandler files;
    GitHandler git;

private:
    PageHandler m_pages;
};

} // namespace mirror::serve
