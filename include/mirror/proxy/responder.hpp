#pragma once

#include "mirror/proxy/file_service.hpp"
#include "mirror/proxy/git_service.hpp"

namespace mirror::proxy {

/// Answers a request for one of the daemon's own pages.
using PageService = std::function<Reply(const Query&)>;

/// Decides the reply to a request, from the store alone. It blocks on the disk and on git, so it belongs on a
/// worker thread; several may call it at once.
class Responder {
public:
    Responder(const Holdings& holdings, const util::Path& scratch, GitRunner runner, PageService pages)
        : files(holdings, scratch), git(holdings, scratch, std::move(runner)), m_pages(std::move(pages)) {}

    Reply answer(const Query& query);

    FileService files;
    GitService git;

private:
    PageService m_pages;
};

} // namespace mirror::proxy
