#pragma once

#include "login.hpp"
#include "mirror/ecosystems/pack_context.hpp"
#include "mirror/net/policy/challenge.hpp"

#include <mutex>

namespace mirror::ecosystems::oci {

/// Asks a registry about one repository, for a pack, and answers its challenges. Safe to use from several
/// threads.
class Connection {
public:
    /// With `may_log_in`, it uses any login that the packer has saved.
    Connection(Repository repository, model::Access access, bool may_log_in, PackContext& context);

    /// Where to fetch one of the repository's URLs from.
    util::Url source_of(const util::Url& url) const;
    /// Returns any refusal.
    PackContext::Page ask(const std::string& method, const util::Url& source, const std::string& accept);
    /// As PinnedFile::authorize.
    http::Headers authorize(bool was_refused);

    bool has_logged_in();
    /// `wanted` is the tag or the digest that was refused.
    util::Error explain(const PackContext::Page& refusal, const std::string& wanted);

private:
    /// Returns false if that would change nothing.
    bool take_challenge(const PackContext::Page& refusal);
    void fetch_token();
    util::Error refused_login(const PackContext::Page& refusal) const;

    const Repository m_repository;
    const model::Access m_access;
    PackContext& m_context;

    std::mutex m_mutex;
    bool m_may_look_for_login;
    std::optional<Login> m_login;
    std::optional<util::Url> m_token_url;
    std::optional<policy::Token> m_token;
    std::string m_authorization;
};

} // namespace mirror::ecosystems::oci
