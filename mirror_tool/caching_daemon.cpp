#include "caching_daemon.hpp"

#include "mirror/client/env/install.hpp"
#include "mirror/client/env/user_environment.hpp"
#include "mirror/net/tls/certificates.hpp"
#include "mirror/util/json.hpp"
#include "options.hpp"

#include <fmt/core.h>

#include <cstdlib>

namespace mirror::tool {
namespace {

util::Error about_daemon(const util::Error& error, const std::string& name, bool has_login) {
    if (error.cause() != util::Error::Cause::login_required) {
        return util::Error(
            fmt::format("no daemon answers at {}: {}", name, error.what()),
            fmt::format("Check that `mirror serve --mode cache` is running there. `mirror doctor "
                        "--server {}` may say more.",
                        name));
    }
    return util::Error(
        fmt::format("the daemon at {} {}", name, has_login ? "refuses this login" : "wants a login"),
        "Give it as --server http://NAME:PASSWORD@HOST:PORT, with any @, / or # in it as %XX.");
}

} // namespace

CachingDaemon::CachingDaemon(util::Url server) : m_server(std::move(server)) {
    constexpr std::size_t k_largest_page = 1UL << 20U;
    const auto read = [this](const char* path) {
        return read_page(m_server.resolve(path).value(), k_largest_page);
    };
    try {
        const auto clients = util::parse_json_object(read("/api/v1/clients"));
        m_direct = util::JsonFields(clients).strings("direct");
        if (util::JsonFields(clients).string("mode") == "cache") {
            const auto status = util::parse_json_object(read("/api/v1/status"));
            m_size_limit = util::JsonFields(status).object("cache").number("limit");
            const auto certificates = tls::certificates_in(read("/ca.pem"));
            if (certificates.size() != 1) {
                throw util::Error("its /ca.pem is not a certificate");
            }
            m_authority = certificates[0];
            return;
        }
    } catch (const util::Error& error) {
        throw about_daemon(error, name(), !m_server.user_info.empty());
    }
    throw util::Error(fmt::format("the daemon at {} is offline, so it caches nothing", name()),
                      "Start it with --mode cache. Or run `mirror pack`, and import the bundle there.");
}

void CachingDaemon::use_as_proxy(const util::Path& folder) const {
    const auto setup = env::fit_to_user(env::make_setup(util::Url::parse(name()).value(), m_authority,
                                                        {.direct = m_direct, .is_caching = true}),
                                        util::Environment::current());
    env::write_trust(setup, folder);
    const auto proxy = fmt::format("http://{}{}{}", m_server.user_info, m_server.user_info.empty() ? "" : "@",
                                   m_server.host_and_port());
    // Only the proxy and the roots: the rest of a shell's setup would hide a repository's URL from the pack.
    for (const auto& variable : setup.variables) {
        const auto* key = variable.name.c_str();
        if (variable.value.empty()) {
            unsetenv(key);
        } else if (variable.value == setup.server) {
            setenv(key, proxy.c_str(), 1);
        } else if (std::ranges::count(env::k_trust_variables, variable.name) > 0) {
            setenv(key, (folder / env::k_roots_name).c_str(), 1);
        } else if (util::has({"no_proxy", "NO_PROXY", "npm_config_noproxy"}, variable.name)) {
            // Even loopback is the daemon's to fetch.
            setenv(key, util::join(setup.direct, ",").c_str(), 1);
        }
    }
}

} // namespace mirror::tool
