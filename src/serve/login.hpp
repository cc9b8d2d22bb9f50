#pragma once

#include "mirror/serve/reply.hpp"
#include "mirror/serve/users.hpp"

namespace mirror::serve {

/// The login that a connection's latest request came with. Inside a tunnel, that of its CONNECT stands.
class Login {
public:
    /// Moves the login out of the request, so that it never goes upstream. `is_for_daemon` is true for a
    /// request to the daemon as a site, and not as a proxy.
    void take_from(http::Request& request, bool is_for_daemon);

    /// False after a new login or a reload.
    bool is_checked_by(const std::shared_ptr<Users>& users) const { return m_checked_by == users; }
    /// `users` is null if logins are off.
    http::Task<> check(std::shared_ptr<Users> users, http::Server& server);

    bool is_refused() const { return m_checked_by && m_user.empty(); }
    /// The reply that asks for a login: 401 from a site, and 407 from a proxy.
    Reply challenge(bool is_for_daemon, std::string_view own_address) const;

    /// Empty unless the client has logged in.
    const std::string& user() const { return m_user; }
    /// The same with the password, as a URL has them.
    std::string user_info() const;

private:
    /// NAME:PASSWORD
    std::string decoded() const;

    std::string m_header;
    std::shared_ptr<Users> m_checked_by;
    std::string m_user;
    std::string m_password;
};

/// Removes an Authorization header that could be a login for the daemon, and returns its value.
std::string take_basic_authorization(http::Headers& headers);

} // namespace mirror::serve
