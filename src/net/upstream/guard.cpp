#include "mirror/net/upstream/guard.hpp"

#include "mirror/address/internal.hpp"
#include "mirror/net/upstream/client.hpp"

#include <fmt/core.h>

namespace mirror::upstream {

void require_allowed_address(const Settings& settings, const util::Url& site, const std::string& address) {
    if (settings.is_chosen && address::is_local_host(address) && !settings.is_chosen(site)) {
        throw Failure(
            403,
            util::Error(
                fmt::format(
                    "{} is a loopback, link-local or metadata address, which a scanned entry may not reach",
                    address),
                "If you trust the URL, name it in a manifest of your own.", Failure::Kind::permanent,
                Failure::Cause::local_address));
    }
    if (settings.is_anonymous && address::is_internal_host(address)) {
        throw Failure(
            403,
            fmt::format(
                "{} is a loopback, link-local or private address, which an anonymous manifest may not reach",
                address),
            "If you trust the entry, move it to a manifest without anonymous = true.",
            Failure::Kind::permanent);
    }
    if (!settings.user && address::is_internal_address(address) &&
        !util::any_contains(settings.allowed, address)) {
        throw Failure(403, fmt::format("{} is a loopback, link-local or private address", address),
                      "The mirror's operator can open it with --allow-upstream, or send clients there "
                      "themselves with --direct.");
    }
}

void require_allowed_site(const Settings& settings, const util::Url& site) {
    if (site.is_ftp()) {
        throw Failure(501, "mirror does not fetch over ftp",
                      "Use an http or https URL, or add the host to no_proxy. To serve this URL, pack it "
                      "as a [[file]] with \"mirrors\" or a \"path\".",
                      Failure::Kind::permanent);
    }
    constexpr std::uint16_t k_first_unprivileged = 1024;
    const auto port = site.effective_port();
    const auto& listed = settings.connect_ports;
    if (!settings.user && port < k_first_unprivileged && port != 80 && port != 443 &&
        std::ranges::find(listed, port) == listed.end()) {
        throw Failure(403, fmt::format("port {} is not for HTTP", port),
                      "The mirror's operator can open it with --connect-port.");
    }
    require_allowed_address(settings, site, address::in_plain_notation(site.host));
}

void require_allowed_name(const Settings& settings, const util::Url& site) {
    require_allowed_site(settings, site);
    http::asio::io_context context;
    boost::system::error_code not_found;
    for (const auto& found : http::asio::ip::tcp::resolver(context).resolve(site.host, "", not_found)) {
        require_allowed_address(settings, site, found.endpoint().address().to_string());
    }
}

} // namespace mirror::upstream
