#pragma once

#include "mirror/util/environment.hpp"
#include "mirror/util/url.hpp"

// The login that a client gives to a daemon that has --users.

namespace mirror::env {

/// Both parts are percent-encoded.
struct Login {
    std::string name;
    std::string password;

    /// Nothing if the URL has none.
    static std::optional<Login> of(const util::Url& url);

    /// NAME:PASSWORD
    std::string user_info() const;
    /// The same login with "~" for "%", which no client decodes or takes for syntax. The daemon accepts it
    /// too.
    Login armoured() const;
    /// The user info for a proxy setting.
    std::string for_proxy() const;
    /// The value of an Authorization header.
    std::string authorization() const;
};

/// The plain text of an armoured NAME:PASSWORD.
std::string without_armour(std::string_view login);

/// The user info in a proxy variable; empty if it has none, or leads to another server.
std::string login_in_variable(const util::Url& server, const util::Environment& environment,
                              std::string_view variable);

/// The user info that the proxy variables have for `server`, or else ~/.netrc; empty if neither has one.
std::string stored_login(const util::Url& server, const util::Environment& environment);

/// What to do when `server` answers 401.
std::string login_remedy(const util::Url& server);

} // namespace mirror::env
