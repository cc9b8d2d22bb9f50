#include "mirror/proxy/responder.hpp"

#include "file_service.hpp"
#include "git_service.hpp"
#include "mirror/address/secrets.hpp"
#include "pages.hpp"

namespace mirror::proxy {

Responder::Responder(store::Store& store, const store::Scope& scope, const util::Path& scratch,
                     std::string authority)
    : m_files(std::make_unique<FileService>(store, scope)),
      m_git(std::make_unique<GitService>(store, scope, scratch)), m_authority(std::move(authority)) {}

Responder::~Responder() = default;

Reply Responder::answer(const Query& query) {
    const bool is_page = query.route.kind == Route::Kind::page;
    if (auto reply = is_page ? std::nullopt : m_git->answer(query)) {
        return std::move(*reply);
    }
    if (auto reply = m_files->answer(query)) {
        return std::move(*reply);
    }
    if (is_page) {
        return answer_page(query, m_authority);
    }
    // Masked as in a snapshot, so that the miss can be matched with the file that later answers it.
    const auto& url = query.route.url;
    return miss_reply(query,
                      {store::Miss::k_file, (address::has_secrets(url) ? address::masked(url) : url).str()});
}

} // namespace mirror::proxy
