#include "anonymous_proxy.hpp"

namespace mirror::pack {

namespace {

upstream::LoopbackProxy::Route anonymous_route(std::shared_ptr<upstream::Client> client,
                                               util::Progress& progress) {
    // The programs notice a stall by themselves.
    const auto wait_long = [](upstream::Request& request) {
        request.first_byte_timeout = std::chrono::minutes(15);
    };
    const auto warn_once = [&progress, said = util::Strings()](const util::Url& url,
                                                               const upstream::Failure& failure) mutable {
        if (const auto error = failure.about(url.authority()); !util::has(said, error.what())) {
            said.emplace_back(error.what());
            progress.warn(util::describe(error));
        }
        return failure.kind() == util::Error::Kind::transient ? 502 : 403; // A 403 is not retried.
    };
    return {std::move(client), wait_long, warn_once};
}

} // namespace

AnonymousProxy::AnonymousProxy(std::shared_ptr<upstream::Client> client, util::Path home,
                               util::Progress& progress)
    : m_home(std::move(home)),
      m_server(1, [&progress](const std::exception& error) { progress.warn(util::describe(error)); }),
      m_ticket(m_proxy, anonymous_route(std::move(client), progress)) {
    m_server.start();
}

util::Environment AnonymousProxy::environment() const {
    const auto user = util::Environment::current();
    util::Environment result;
    const auto set = [&](std::string_view name, const std::string& value) {
        if (!value.empty()) {
            result.set(name, value);
        }
    };
    for (const auto* name : {"PATH", "LD_LIBRARY_PATH", "TMPDIR", "GIT_EXEC_PATH", "SSL_CERT_FILE",
                             "SSL_CERT_DIR", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAPATH"}) {
        set(name, user.get(name));
    }
    set("GIT_SSL_CAINFO",
        user.first_of({"GIT_SSL_CAINFO", "SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"}));
    set("http_proxy", m_ticket.proxy_url());
    set("https_proxy", m_ticket.proxy_url());
    set("GIT_HTTP_PROXY_AUTHMETHOD", "basic");
    // Left unset, these would lead to the user's own .netrc and Kerberos tickets.
    set("HOME", m_home.string());
    set("KRB5CCNAME", (m_home / "no-tickets").string());
    set("GIT_ALLOW_PROTOCOL", "https:http"); // Git's other transports would go round the proxy.
    set("GIT_CONFIG_NOSYSTEM", "1");
    set("GIT_TERMINAL_PROMPT", "0");
    return result;
}

} // namespace mirror::pack
