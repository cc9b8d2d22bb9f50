#pragma once

#include "mirror/proxy/reply.hpp"

namespace mirror::proxy {

class FileService;
class GitService;

/// Decides the reply to a request, from the store alone. It blocks on the disk and on git, so it belongs on a
/// worker thread; several may call it at once.
class Responder {
public:
    /// `authority` is the CA's certificate, in DER.
    Responder(store::Store& store, const store::Scope& scope, const util::Path& scratch,
              std::string authority);
    ~Responder();

    Reply answer(const Query& query);

private:
    std::unique_ptr<FileService> m_files;
    std::unique_ptr<GitService> m_git;
    std::string m_authority;
};

} // namespace mirror::proxy
