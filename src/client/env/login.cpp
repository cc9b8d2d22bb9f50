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

Login Login::armoured() const {
    if (!util::contains(user_info(), "%")) {
        return *this;
    }
    const auto armour = [](std::string_view text) {
        return util::replace_all(util::replace_all(text, "~", "%7E"), "%", "~");
    };
    return {armour(name), armour(password)};
}

std::string Login::for_proxy() const {
    // Git decodes a proxy's login more than once, and pip and conda can send only Latin-1.
    const bool survives = std::ranges::all_of(util::percent_decode(user_info()),
                                              [](char c) { return c >= ' ' && c <= '~' && c != '%'; });
    return survives ? user_info() : armoured().user_info();
}

std::string Login::authorization() const {
    return http::basic_authorization(util::percent_decode(user_info()));
}

std::string without_armour(std::string_view login) {
    return util::percent_decode(util::replace_all(login, "~", "%"));
}

std::string login_in_variable(const util::Url& server, const util::Environment& environment,
                              std::string_view variable) {
    const auto value = environment.get(variable);
    const auto proxy = util::Url::parse(util::contains(value, "://") ? value : "http://" + value);
    return proxy && proxy->host_and_port() == server.host_and_port() ? proxy->user_info : "";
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
