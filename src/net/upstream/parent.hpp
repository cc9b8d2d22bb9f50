#pragma once

#include "connection.hpp"
#include "mirror/util/url.hpp"

namespace mirror::upstream {

constexpr const char* k_proxy_login_remedy =
    "Give the proxy with its login, as SCHEME://USER:PASSWORD@HOST:PORT.";

/// Asks the parent proxy, to which `connection` leads, for a way through to the site. Throws a Failure.
http::Task<> pass_through(Connection& connection, const util::Url& proxy, const util::Url& site,
                          const std::string& via);

/// Adds the login that an HTTP parent wants, if its URL has one.
void add_login(http::Headers& headers, const util::Url& proxy);

} // namespace mirror::upstream
