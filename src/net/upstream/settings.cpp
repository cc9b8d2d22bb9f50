#include "mirror/net/upstream/settings.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/util/error.hpp"
#include "mirror/util/network.hpp"

#include <fmt/core.h>

namespace mirror::upstream {
namespace {

bool is_exempt(const util::Url& url, std::string_view rule) {
    if (const auto network = util::Network::parse(rule)) {
        return network->contains(url.host);
    }
    util::consume_prefix(rule, "*");
    util::consume_prefix(rule, ".");
    const auto covers = [&](const std::string& name) {
        return name == rule || name.ends_with(fmt::format(".{}", rule));
    };
    return rule.empty() || covers(url.host) || covers(url.host_and_port());
}

} // namespace

Settings Settings::for_user(util::Environment environment) {
    Settings settings;
    settings.user = std::move(environment);
    settings.connect_timeout = std::chrono::seconds(30);
    settings.first_byte_timeout = settings.stall_timeout;
    return settings;
}

std::optional<util::Url> proxy_for(const util::Url& url, const util::Environment& environment) {
    const auto setting = url.is_https()
                             ? environment.first_of({"https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"})
                             : environment.first_of({"http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"});
    const auto rules = util::words(
        util::replace_all(util::to_lower(environment.first_of({"no_proxy", "NO_PROXY"})), ",", " "));
    if (setting.empty() || std::ranges::any_of(rules, [&](auto& rule) { return is_exempt(url, rule); })) {
        return std::nullopt;
    }
    const auto whole = util::contains(setting, "://") ? setting : "http://" + setting;
    auto proxy = util::Url::parse(whole);
    if (proxy && (proxy->scheme == "socks5" || proxy->scheme == "socks5h")) {
        constexpr std::uint16_t k_socks_port = 1080;
        proxy->port = proxy->port == 0 ? k_socks_port : proxy->port;
    } else if (!proxy || proxy->scheme != "http") {
        throw util::Error(fmt::format("cannot use the proxy {}", address::redact_text(whole)),
                          fmt::format("Set {}_proxy to http://HOST:PORT or socks5://HOST:PORT.", url.scheme),
                          util::Error::Kind::local);
    }
    return proxy;
}

} // namespace mirror::upstream
