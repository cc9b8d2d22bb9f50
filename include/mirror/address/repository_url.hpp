#pragma once

#include "mirror/util/url.hpp"

namespace mirror::address {

/// The network address of a git repository: http, https, git, ssh or the scp form, user@host:path.
class RepositoryUrl {
public:
    /// Nothing for a local path, another transport, or anything that git could take for an option.
    static std::optional<RepositoryUrl> parse(std::string_view text);

    /// What a submodule's `url` means inside this repository: "./" and "../" are relative to it.
    std::optional<RepositoryUrl> resolve_submodule(std::string_view text) const;

    /// A key that is the same for all spellings of one repository.
    /// Keys are written to the index and name folders, so a change here needs a migration.
    std::string key() const;

    /// The last segment of its path, without ".git".
    std::string name() const;
    /// For git itself, credentials included.
    std::string as_written() const;
    /// For snapshots and messages: no credentials.
    std::string str() const;
    /// The same repository over https. Nothing if the URL has an explicit port for another protocol.
    std::optional<RepositoryUrl> over_https() const;

    /// The scp form is given as ssh://.
    const util::Url& url() const { return m_url; }
    bool is_ssh() const { return m_url.scheme == "ssh"; }

private:
    RepositoryUrl(util::Url url, bool scp_form);

    util::Url m_url;
    bool m_scp_form;
};

} // namespace mirror::address
