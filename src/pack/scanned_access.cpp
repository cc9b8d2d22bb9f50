#include "scanned_access.hpp"

#include "mirror/address/repository_url.hpp"
#include "mirror/net/upstream/guard.hpp"
#include "mirror/net/upstream/netrc.hpp"

namespace mirror::pack {
namespace {

/// Git knows more kinds of proxy than mirror does.
bool knows_proxy_for(const util::Url& url, const util::Environment& environment) {
    try {
        upstream::proxy_for(url, environment);
        return true;
    } catch (const util::Error&) {
        return false;
    }
}

} // namespace

ScannedAccess::ScannedAccess(util::Progress& progress)
    : m_progress(progress), m_client(upstream::make_client(settings_for(util::Environment::current())),
                                     upstream::BlockingClient::Access::as_user,
                                     upstream::read_netrc(util::Environment::current())) {}

upstream::Settings ScannedAccess::settings_for(util::Environment environment) {
    auto settings = upstream::Settings::for_user(std::move(environment));
    settings.is_chosen = [this](const util::Url& site) {
        const std::scoped_lock lock(m_mutex);
        return m_sites.contains(site.host_and_port());
    };
    return settings;
}

void ScannedAccess::allow(const util::Url& url) {
    const std::scoped_lock lock(m_mutex);
    m_sites.insert(url.host_and_port());
}

void ScannedAccess::allow_targets(const util::Strings& prefixes) {
    for (const auto& prefix : prefixes) {
        if (const auto url = util::Url::parse(prefix)) {
            allow(*url);
        } else if (const auto scp_form = address::RepositoryUrl::parse(prefix)) {
            allow(scp_form->url());
        }
    }
}

void ScannedAccess::confine(git::Remote& remote) {
    const auto route = remote.route();
    allow_targets(route.rewrite_targets);
    const auto user = util::Environment::current();
    const auto environment = route.proxy ? with_proxy(user, *route.proxy) : user;
    const auto settings = settings_for(environment);
    // The user's insteadOf may lead to a form that does not parse, such as an alias of ssh's.
    if (const auto repository = address::RepositoryUrl::parse(route.url)) {
        const auto& url = repository->url();
        if (!url.is_http()) { // The other transports take no proxy, and have no redirects.
            upstream::require_allowed_name(settings, url);
            return;
        }
        upstream::require_allowed_site(settings, url);
        if (!knows_proxy_for(url, environment)) {
            // With every request sent there, no redirect makes this machine connect to anything else.
            const auto* name = url.is_https() ? "https_proxy" : "http_proxy";
            remote.force_proxy(environment.first_of({name, util::to_upper(name), "all_proxy", "ALL_PROXY"}));
            return;
        }
    }
    std::unique_lock lock(m_mutex);
    auto proxy = m_git_proxies.find(route.proxy);
    if (proxy == m_git_proxies.end()) {
        proxy =
            m_git_proxies.try_emplace(route.proxy, upstream::make_client(settings), true, m_progress).first;
    }
    lock.unlock();
    remote.force_proxy(proxy->second.url());
}

} // namespace mirror::pack
