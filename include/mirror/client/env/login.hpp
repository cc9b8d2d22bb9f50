#pragma once

#include "mirror/util/environment.hpp"
#include "mirror/util/url.hpp"

// The login that a client gives to a daemon that has --users.

namespace mirror::env {

/// Both parts are percent-encoded, so they are plain text in any file. The daemon accepts them in that form
/// too, which suits clients that would otherwise garble them.
struct Login {
    std::string name;
    std::string password;

    /// Nothing if the URL has none.
    static std::optional<Login> of(const util::Url& url);

    /// NAME:PASSWORD
    std::string user_info() const;
    /// The user info for a proxy setting.
    std::string for_proxy() const;
    /// The value of an Authorization header.
    std::string authorization() const;
};

/// The user info in a proxy variable; empty if it has none, or leads to another server.
std::string login_in_variable(const util::Url& server, const util::Environment& environment,
                              std::string_view variable);

/// The user info that the proxy variables have for `server`, or else ~/.netrc; empty if neither has one.
std::string stored_login(const util::Url& server, const util::Environment& environment);

/// What to do when `server` answers 401.
std::string login_remedy(const util::Url& server);

} // namespace mirror::env
