#pragma once

#include "mirror/net/http/message.hpp"
#include "mirror/util/url.hpp"

// Links for a client that reaches the daemon under /fetch/.
namespace mirror::ecosystems {

/// /fetch/HOST/PATH, with the scheme too unless that is https.
std::string fetch_path(const util::Url& target);
/// http://DAEMON, as the request names it.
std::string daemon_of(const http::Headers& request);

/// An index page that was asked for under /fetch/.
struct FetchedPage {
    const util::Url& url;
    const http::Headers& request;

    /// The path that a link takes through the daemon, with its fragment. Nothing if /fetch/ cannot reach it.
    std::optional<std::string> path_for(std::string_view link) const;
};

} // namespace mirror::ecosystems
