#include "mirror/client/env/setup.hpp"

#include "mirror/client/env/undo.hpp"
#include "mirror/net/tls/certificates.hpp"
#include "mirror/util/digest.hpp"
#include "mirror/util/error.hpp"
#include "remote_helper.hpp"
#include "tool_settings.hpp"
#include "wrappers.hpp"

#include <fmt/core.h>

namespace mirror::env {
namespace {

/// The prefixes come from bundles, and are pasted into scripts. There is a limit, since a line of a
/// Windows batch file has one.
util::Strings usable_scp_prefixes(const util::Strings& prefixes, const Setup& setup) {
    constexpr std::size_t k_most = 32;
    constexpr std::size_t k_longest = 128;
    const auto unproxied = setup.unproxied_hosts();
    util::Strings usable;
    for (const auto& prefix : prefixes) {
        std::string_view login = prefix;
        if (util::consume_suffix(login, ":") && util::is_word(login, "-._@") &&
            !util::has(unproxied, login.substr(login.rfind('@') + 1)) && login.size() <= k_longest &&
            usable.size() < k_most) {
            usable.push_back(prefix);
        }
    }
    return usable;
}

std::vector<Variable> make_variables(const Setup& setup) {
    std::vector<Variable> variables;
    const auto set = [&](std::initializer_list<const char*> names, const std::string& value) {
        for (const auto* name : names) {
            variables.push_back({name, value});
        }
    };
    // Every spelling is set, because some client would prefer a value that the shell already has.
    // The variables of npm and cargo also override their configuration files.
    set({"http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY", "npm_config_proxy",
         "npm_config_https_proxy", "CARGO_HTTP_PROXY"},
        setup.proxy());
    set({"no_proxy", "NO_PROXY", "npm_config_noproxy"}, util::join(setup.unproxied_hosts(), ","));
    set({"all_proxy", "ALL_PROXY", "PIP_PROXY"}, "");
    for (const auto* name : k_trust_variables) {
        set({name}, in_folder(k_roots_name));
    }
    set({"CARGO_NET_GIT_FETCH_WITH_CLI"}, "true");
    if (setup.is_offline) { // Git cannot make a partial clone of a repository that was packed shallow.
        set({"PIP_NO_PARTIAL_CLONE_FOR_BROKEN_GIT_SERVER"}, "1");
    }
    set({"SYSTEM_WGETRC"}, in_folder("wgetrc"));
    set({"APT_CONFIG"}, in_folder("apt.conf"));
    set({"MIRROR_CLIENT_FOLDER"}, std::string(k_folder));
    variables.push_back({"GIT_CONFIG_PARAMETERS",
                         as_parameters(git_through_proxy(setup, setup.is_caching ? SshFetches::by_helper
                                                                                 : SshFetches::rewritten)),
                         " "});
    variables.push_back({"JAVA_TOOL_OPTIONS",
                         fmt::format("-Djavax.net.ssl.trustStore=\"{}\" {} {}", in_folder(k_truststore_name),
                                     k_maven_options, util::join(java_proxy_options(setup), " ")),
                         " "});
    variables.push_back({"BAZELRC", in_folder("bazelrc"), ","});
    return variables;
}

std::string apt_settings(const Setup& setup) {
    const auto roots = in_folder(k_roots_name);
    // Apt must download as root: its sandbox user can neither read the folder nor use `mirror run`'s daemon.
    auto text = fmt::format("Acquire::https::CaInfo \"{}\";\nAPT::Sandbox::User \"root\";\n", roots);
    // Apt reads /etc/apt after this file, but applies Binary::PROGRAM settings last, so these win.
    for (const auto* program : {"apt", "apt-get"}) {
        text += fmt::format("Binary::{0}::Acquire::https::CaInfo \"{1}\";\n", program, roots);
        for (const auto* scheme : {"http", "https"}) {
            text +=
                fmt::format("Binary::{0}::Acquire::{1}::Proxy \"{2}\";\n", program, scheme, setup.proxy());
        }
        text += apt_index_settings(setup, fmt::format("Binary::{}::", program));
    }
    return text;
}

std::vector<ConfigFile> make_files(const Setup& setup) {
    return {
        {std::string(k_roots_name), tls::to_pem(setup.authority), tls::system_root_files()},
        {"wgetrc",
         fmt::format("ca_certificate={0}\nuse_proxy=on\nhttp_proxy={1}\nhttps_proxy={1}\n",
                     in_folder(k_roots_name), setup.proxy()),
         {"$SYSTEM_WGETRC", "/etc/wgetrc"}},
        {"apt.conf", apt_settings(setup), {"$APT_CONFIG"}},
        {"bazelrc", bazel_startup_line("-Djavax.net.ssl.trustStore=" + in_folder(k_truststore_name)) +
                        (setup.login ? bazel_startup_line(k_java_basic_option) : "")},
        {std::string(k_condarc_name), conda_proxy_servers(setup)},
        {std::string(k_undo_name), sh_undo().undo},
    };
}

} // namespace

std::string Wrapper::folder() const {
    return fmt::format("{}/{}/{}", k_folder, k_wrappers_name, name);
}

std::string Setup::proxy() const {
    return login ? fmt::format("http://{}@{}", login->for_proxy(), util::cut(server, "://").after) : server;
}

std::string Setup::server_with_login() const {
    return login ? fmt::format("http://{}@{}", login->user_info(), util::cut(server, "://").after) : server;
}

util::Strings Setup::unproxied_hosts() const {
    util::Strings hosts = {"localhost", "127.0.0.1", "::1"};
    util::add_once(hosts, util::Url::parse(server).value().host);
    for (const auto& host : direct) {
        util::add_once(hosts, host);
    }
    return hosts;
}

std::string Setup::folder_name() const {
    return util::sha256_hex(server + authority + util::join(direct, ",") + (login ? "@" + login->name : ""))
        .substr(0, 16);
}

std::string require_direct_host(const std::string& text) {
    const auto host = text.starts_with('[') ? text : host_in_url(text);
    const auto url = util::Url::parse("http://" + host);
    if (!url || !util::equal_ignoring_case(host_in_url(url->host), host) || url->host.empty()) {
        throw util::Error(fmt::format("the direct host \"{}\" is not a host name or an IP address", text),
                          "Write it like git.example.com, with no scheme, port or wildcard.",
                          util::Error::Kind::usage);
    }
    return url->host;
}

Setup make_setup(const util::Url& server, const std::string& authority, const SetupOptions& options) {
    Setup setup;
    setup.server = "http://" + server.host_and_port();
    setup.login = Login::of(server);
    setup.authority = authority;
    setup.is_caching = options.is_caching;
    setup.is_offline = !options.is_caching && !options.is_recording;
    for (const auto& host : options.direct) {
        util::add_once(setup.direct, require_direct_host(host));
    }
    setup.scp_prefixes = usable_scp_prefixes(options.scp_prefixes, setup);
    setup.variables = make_variables(setup);
    setup.files = make_files(setup);
    if (!options.needs_xet) {
        setup.variables.push_back({"HF_HUB_DISABLE_XET", "1"});
    }
    if (options.proxies_ftp) {
        setup.variables.insert(setup.variables.end(),
                               {{"ftp_proxy", setup.proxy()}, {"FTP_PROXY", setup.proxy()}});
        std::ranges::find(setup.files, "wgetrc", &ConfigFile::name)->text +=
            "ftp_proxy=" + setup.proxy() + '\n';
    }
    setup.wrappers = make_wrappers(setup);
    if (setup.login) {
        setup.files.push_back({std::string(k_maven_settings_name), maven_settings(setup)});
    }
    if (setup.is_caching) {
        add_remote_helper(setup);
    }
    return setup;
}

Setup for_windows(Setup setup) {
    for (auto& variable : setup.variables) {
        if (variable.name == "GIT_CONFIG_PARAMETERS") {
            variable.value = as_parameters(git_through_fetch(setup));
        }
    }
    std::erase_if(setup.variables, [](const auto& variable) { return variable.name == "APT_CONFIG"; });
    std::erase_if(setup.files, [](const auto& file) {
        return !util::has({std::string(k_roots_name), "wgetrc", "bazelrc", std::string(k_condarc_name)},
                          file.name);
    });
    setup.wrappers.clear();
    return setup;
}

} // namespace mirror::env
