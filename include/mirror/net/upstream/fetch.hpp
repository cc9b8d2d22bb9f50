#pragma once

#include "mirror/net/upstream/client.hpp"

namespace mirror::upstream {

struct FetchOptions {
    /// Decides whether the first redirect is followed, or returned. If unset, it is followed. Later ones
    /// always are, since they are relative to a URL that the caller never saw.
    std::function<bool(const http::Response&, const util::Url& from, const util::Url& to)> follows_first{};
    /// Whether https may redirect to http. No login is sent after that.
    bool allows_downgrade = false;
    /// Whether to send the logins in URLs and in `netrc`.
    bool sends_logins = true;
    /// The text of a .netrc file.
    std::string netrc{};
};

/// The response at the end of any redirects.
struct Fetched {
    std::unique_ptr<Response> response;
    /// The last URL that was asked for, before any rewrite.
    util::Url url;
    /// The headers of each redirect that was followed.
    std::vector<http::Headers> redirects;
    /// Every step was over https.
    bool is_secure = true;
    /// Some step was sent a login from its URL or from `netrc`.
    bool used_login = false;
};

/// Sends a request and follows its redirects, with the cookies that they set. Credentials never go on to
/// another site. Throws a Failure.
http::Task<Fetched> fetch(Client& client, Request request, const FetchOptions& options);

/// Throws a Failure for a redirect from https to http.
void require_no_downgrade(const util::Url& from, const util::Url& to);

/// Throws an Error for any status but 2xx, with a remedy for whoever runs the command.
void require_success(const Response& response, const FetchOptions& options);

} // namespace mirror::upstream
