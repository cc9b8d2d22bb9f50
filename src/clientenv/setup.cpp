#include "mirror/clientenv/setup.hpp"

#include "mirror/address/git_detour.hpp"
#include "mirror/tls/certificates.hpp"
#include "mirror/util/digest.hpp"

#include <fmt/core.h>

namespace mirror::clientenv {
namespace {

std::string in_folder(std::string_view name) {
    return fmt::format("{}/{}", k_folder, name);
}

/// In the 'key=value' form, the only one that git before 2.31 reads.
std::string git_settings(const std::string& proxy) {
    util::Strings settings = {fmt::format("'http.proxy={}'", proxy)};
    for (const auto& detour : address::k_git_detours) {
        settings.push_back(fmt::format("'url.{}.insteadOf={}'", detour.prefix, detour.original_prefix));
        // Pushes go where they always did.
        settings.push_back(fmt::format("'url.{0}.pushInsteadOf={0}'", detour.original_prefix));
    }
    return util::join(settings, " ");
}

std::string java_options(const util::Url& server) {
    return fmt::format("-Djavax.net.ssl.trustStore=\"{0}\" -Dhttp.proxyHost={1} -Dhttp.proxyPort={2} "
                       "-Dhttps.proxyHost={1} -Dhttps.proxyPort={2}",
                       in_folder(k_truststore_name), server.host, server.effective_port());
}

} // namespace

std::string Setup::folder_name() const {
    return util::sha256_hex(server + authority).substr(0, 16);
}

Setup make_setup(const util::Url& server, const std::string& authority) {
    const auto proxy = "http://" + server.host_and_port();
    const auto roots = in_folder("roots.pem");
    util::Strings direct = {"localhost", "127.0.0.1", "::1"};
    util::add_once(direct, server.host);

    Setup setup{{}, {}, proxy, authority};
    const auto set = [&](std::initializer_list<const char*> names, const std::string& value) {
        for (const auto* name : names) {
            setup.variables.push_back({name, value});
        }
    };
    // Every spelling is set, because a value that the shell already has would win with some client.
    set({"http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"}, proxy);
    set({"no_proxy", "NO_PROXY"}, util::join(direct, ","));
    set({"all_proxy", "ALL_PROXY", "PIP_PROXY"}, "");
    set({"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "GIT_SSL_CAINFO",
         "NODE_EXTRA_CA_CERTS", "CONDA_SSL_VERIFY", "MAMBA_SSL_VERIFY", "CARGO_HTTP_CAINFO"},
        roots);
    set({"CARGO_NET_GIT_FETCH_WITH_CLI"}, "true");
    set({"SYSTEM_WGETRC"}, in_folder("wgetrc"));
    set({"APT_CONFIG"}, in_folder("apt.conf"));
    setup.variables.push_back({"GIT_CONFIG_PARAMETERS", git_settings(proxy), " "});
    setup.variables.push_back({"JAVA_TOOL_OPTIONS", java_options(server), " "});
    setup.variables.push_back({"BAZELRC", in_folder("bazelrc"), ","});

    setup.files = {
        {"roots.pem", tls::to_pem(authority), tls::system_root_files()},
        {"wgetrc",
         fmt::format("ca_certificate={0}\nuse_proxy=on\nhttp_proxy={1}\nhttps_proxy={1}\n", roots, proxy),
         {"$SYSTEM_WGETRC", "/etc/wgetrc"}},
        // Apt's own user could not read the folder, nor use the daemon of `mirror run`.
        {"apt.conf",
         fmt::format("Acquire::https::CaInfo \"{}\";\nAPT::Sandbox::User \"root\";\n", roots),
         {"$APT_CONFIG"}},
        {"bazelrc", fmt::format("startup \"--host_jvm_args=-Djavax.net.ssl.trustStore={}\"\n",
                                in_folder(k_truststore_name))},
    };
    return setup;
}

} // namespace mirror::clientenv
