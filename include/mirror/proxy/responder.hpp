#pragma once

#include "mirror/proxy/file_service.hpp"
#include "mirror/proxy/git_service.hpp"

namespace mirror::proxy {

/// What a daemon tells its clients of itself.
struct Identity {
    /// The CA's certificate, in DER.
    std::string authority;
    /// The hosts that client set-up leaves out of the proxy.
    util::Strings direct;
    bool is_caching = false;
};

/// Decides the reply to a request, from the store alone. It blocks on the disk and on git, so it belongs on a
/// worker thread; several may call it at once.
class Responder {
public:
    Responder(const Holdings& holdings, const util::Path& scratch, GitRunner runner, Identity identity)
        : files(holdings, scratch), git(holdings, scratch, std::move(runner)), m_store(holdings.store),
          m_identity(std::move(identity)) {}

    Reply answer(const Query& query);

    FileService files;
    GitService git;

private:
    store::Store& m_store;
    Identity m_identity;
};

} // namespace mirror::proxy
