#include "mirror/client/env/login.hpp"

#include "mirror/net/http/message.hpp"
#include "mirror/net/upstream/netrc.hpp"

#include <fmt/core.h>

namespace mirror::env {

std::optional<Login> Login::of(const util::Url& url) {
    if (url.user_info.empty()) {
        return std::nullopt;
    }
    const auto halves = util::cut(url.user_info, ":");
    return Login{util::percent_encode(util::percent_decode(halves.before)),
                 util::percent_encode(util::percent_decode(halves.after))};
}

std::string Login::user_info() const {
    return fmt::format("{}:{}", name, password);
}

std::string Login::for_proxy() const {
    // Git decodes a proxy's login twice, and pip and conda can send only Latin-1. Encoding it once more gets
    // it past them.
    const bool survives = std::ranges::all_of(util::percent_decode(user_info()),
                                              [](char c) { return c >= ' ' && c <= '~' && c != '%'; });
    return survives ? user_info() : util::replace_all(user_info(), "%", "%25");
}

std::string Login::authorization() const {
    return http::basic_authorization(util::percent_decode(user_info()));
}

std::string login_in_variable(const util::Url& server, const util::Environment& environment,
                              std::string_view variable) {
    const auto value = environment.get(variable);
    const auto proxy = util::Url::parse(util::contains(value, "://") ? value : "http://" + value);
    if (!proxy || proxy->host_and_port() != server.host_and_port()) {
        return {};
    }
    // A shell that is set up has it from `for_proxy`.
    return environment.get("MIRROR_CLIENT_FOLDER").empty() ? proxy->user_info
                                                           : util::replace_all(proxy->user_info, "%25", "%");
}

std::string stored_login(const util::Url& server, const util::Environment& environment) {
    for (const auto* variable :
         {"https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY", "CARGO_HTTP_PROXY"}) {
        if (auto login = login_in_variable(server, environment, variable); !login.empty()) {
            return login;
        }
    }
    const auto stored = upstream::netrc_credentials(upstream::read_netrc(environment), server.host);
    if (!stored) {
        return {};
    }
    const auto halves = util::cut(*stored, ":");
    return Login{util::percent_encode(halves.before), util::percent_encode(halves.after)}.user_info();
}

std::string login_remedy(const util::Url& server) {
    return fmt::format("{} as --server http://NAME:PASSWORD@{}, with any / ? # or % in it percent-encoded, "
                       "or put it in ~/.netrc. The daemon's operator gives out logins.",
                       server.user_info.empty() ? "Give a login" : "Give the right one",
                       server.host_and_port());
}

} // namespace mirror::env
