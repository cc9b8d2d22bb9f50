#pragma once

#include "entry.hpp"

namespace mirror::ecosystems::huggingface {

/// Asks a hub about one repository, for a pack, with the packer's token where that is for this hub.
class Connection {
public:
    Connection(Repository repository, model::Access access, PackContext& context);

    /// Where to fetch one of the repository's URLs from.
    util::Url source_of(const util::Url& url) const;
    /// True if it is on the hub that the packer's HF_ENDPOINT names.
    bool is_on_endpoint(const util::Url& source) const;
    /// The headers for a request to `source`.
    http::Headers headers_for(const util::Url& source) const;

    /// Returns any refusal.
    PackContext::Page ask(const std::string& method, const util::Url& source) const;
    /// Throws an Error that explains the refusal.
    PackContext::Page read(const util::Url& source) const;
    /// Throws unless the packer may have the file. Returns true if that takes a login.
    bool needs_login_for(const util::Url& file) const;

private:
    util::Error explain(const http::Response& refusal) const;
    std::string login_remedy() const;

    Repository m_repository;
    model::Access m_access;
    PackContext& m_context;
    std::optional<util::Url> m_endpoint;
    std::string m_token;
};

} // namespace mirror::ecosystems::huggingface
