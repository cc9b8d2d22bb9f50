#pragma once

#include "mirror/net/http/message.hpp"
#include "mirror/net/tls/trust.hpp"
#include "mirror/util/url.hpp"

#include <stop_token>

namespace mirror::fetch {

struct Request {
    util::Url url;
    http::Headers headers{};
    /// Makes the request a POST.
    std::optional<std::string> body{};
    /// No login is sent, and no step may lead to an inner address but the user's proxy.
    bool anonymous = false;
};

/// The response at the end of any redirects.
struct Answer {
    http::Response response;
    util::Url url;
    /// Every step was over https.
    bool secure = true;
    /// Some step was sent a password or a token of the user's.
    bool credentials = false;
    bool anonymous = false;
};

/// Throws an Error for any status but 2xx, a transient one where retrying may help.
void require_success(const Answer& answer);

/// A blocking HTTP client that takes its proxies, trusted roots and .netrc from an environment.
/// Several threads may share one.
class Client {
public:
    /// Returns where the body should go, or an empty sink to leave it unread.
    using Receiver = std::function<util::Sink(const Answer&)>;

    explicit Client(util::Environment environment);

    /// One attempt. Follows redirects, and asks for the bytes without any encoding.
    Answer send(Request request, const Receiver& receiver, const std::stop_token& stop = {});

    /// As `send`, for a small document that must arrive with a 2xx status.
    std::pair<Answer, std::string> read(const Request& request, const std::stop_token& stop = {});

private:
    util::Environment m_environment;
    std::string m_netrc;
    tls::Trust m_trust;
};

} // namespace mirror::fetch
