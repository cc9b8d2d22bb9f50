// Where each tool takes its proxy and its trust from, and how to try it.

#include "probe.hpp"
#include "rc_files.hpp"
#include "tool.hpp"

#include <fmt/core.h>

namespace mirror::doctor {
namespace {

std::string proxy_of(const Client& client) {
    return "http://" + client.daemon.url.host_and_port();
}

std::string trial_url() {
    return fmt::format("https://{}/healthz", k_trial_host);
}

/// Empty if the variable is.
util::Path under(const Client& client, std::string_view variable, std::string_view name) {
    const util::Path folder = client.environment.get(variable);
    return folder.empty() ? folder : folder / name;
}

util::Path named_or(const Client& client, std::string_view variable, const util::Path& otherwise) {
    const util::Path named = client.environment.get(variable);
    return named.empty() ? otherwise : named;
}

util::Path in_config_home(const Client& client, std::string_view name) {
    return named_or(client, "XDG_CONFIG_HOME", under(client, "HOME", ".config")) / name;
}

void add_found(std::vector<Setting>& settings, const std::optional<Setting>& found) {
    if (found) {
        settings.push_back(*found);
    }
}

/// For a tool that prefers its variable to its files, and takes an empty value for none.
void add_first(std::vector<Setting>& settings, const Client& client, const util::Strings& variables,
               const std::optional<Setting>& found) {
    std::vector<Setting> all;
    for (const auto& name : variables) {
        add_variable(all, client, name);
    }
    add_found(all, found);
    if (!all.empty() && !all[0].value.empty()) {
        settings.push_back(all[0]);
    }
}

Tool read_curl(const Client& client, const std::string& program, const std::stop_token& /*stop*/) {
    std::vector<util::Path> first;
    for (const auto& file :
         {under(client, "CURL_HOME", ".curlrc"), under(client, "XDG_CONFIG_HOME", "curlrc"),
          under(client, "HOME", ".curlrc"), under(client, "HOME", ".config/curlrc")}) {
        if (std::error_code unreachable; first.empty() && fs::exists(file, unreachable)) {
            first.push_back(file);
        }
    }
    const RcFiles files(client, first, RcFiles::Rank::outranks);
    Tool tool;
    add_found(tool.proxies,
              files.find({"proxy", "-x", "proxy1.0", "socks4", "socks4a", "socks5", "socks5hostname"}));
    add_found(tool.proxies, files.find({"preproxy"}));
    tool.exemptions = files.find({"noproxy"});
    add_found(tool.roots, files.find({"cacert"}));
    add_variable(tool.roots, client, "CURL_CA_BUNDLE");
    add_variable(tool.roots, client, "SSL_CERT_FILE");
    if (!files.find({"preproxy", "url"})) { // No option undoes these, so a trial would go elsewhere too.
        tool.trial = {program,   "-fsS",           "-o",        "/dev/null", "--retry",  "0",
                      "--proxy", proxy_of(client), "--noproxy", "",          trial_url()};
    }
    return tool;
}

Tool read_wget(const Client& client, const std::string& program, const std::stop_token& /*stop*/) {
    const auto system = named_or(client, "SYSTEM_WGETRC", "/etc/wgetrc");
    const RcFiles shared(client, {system}, RcFiles::Rank::yields);
    const RcFiles own(client, {named_or(client, "WGETRC", under(client, "HOME", ".wgetrc"))},
                      RcFiles::Rank::outranks);
    const auto find = [&](const std::string& key) {
        return own.find({key}) ? own.find({key}) : shared.find({key});
    };
    Tool tool;
    add_found(tool.proxies, find("httpsproxy"));
    add_found(tool.proxies, find("httpproxy"));
    if (auto use = find("useproxy"); use && util::has({"off", "no", "0"}, util::to_lower(use->value))) {
        tool.proxies.push_back({use->source, "", use->cure});
    }
    tool.exemptions = find("noproxy");
    add_found(tool.roots, find("cacertificate"));
    tool.trial = {program,
                  "-nv",
                  "-O",
                  "/dev/null",
                  "--tries=1",
                  "-e",
                  "use_proxy=on",
                  "-e",
                  "no_proxy=",
                  "-e",
                  "https_proxy=" + proxy_of(client),
                  trial_url()};
    return tool;
}

Tool read_python(const Client& client, const std::string& program, const std::stop_token& /*stop*/) {
    Tool tool;
    add_variable(tool.roots, client, "SSL_CERT_FILE");
    // Without the current folder, whose files could stand in for the library's.
    tool.trial = {program, "-c",
                  "import sys; sys.path = [p for p in sys.path if p]; import urllib.request as r; "
                  "r.urlopen(sys.argv[1])",
                  trial_url()};
    return tool;
}

Tool read_pip(const Client& client, const std::string& program, const std::stop_token& /*stop*/) {
    const util::Path chosen = client.environment.get("PIP_CONFIG_FILE");
    std::vector<util::Path> paths;
    if (chosen != "/dev/null") {
        paths = {"/etc/xdg/pip/pip.conf", "/etc/pip.conf"};
        if (std::error_code unreachable; !fs::exists(chosen, unreachable)) {
            paths.insert(paths.end(),
                         {under(client, "HOME", ".pip/pip.conf"), in_config_home(client, "pip/pip.conf")});
        }
        paths.insert(paths.end(), {under(client, "VIRTUAL_ENV", "pip.conf"), chosen});
    }
    const RcFiles files(client, paths, RcFiles::Rank::yields);
    Tool tool;
    add_first(tool.proxies, client, {"PIP_PROXY"}, files.find({"proxy"}));
    add_first(tool.roots, client, {"REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT"}, files.find({"cert"}));
    // It reads the constraints, and has nothing to look for.
    tool.trial = {program,         "download",
                  "--no-index",    "--no-cache-dir",
                  "--no-input",    "--disable-pip-version-check",
                  "--retries",     "0",
                  "--proxy",       proxy_of(client),
                  "--constraint",  trial_url(),
                  "--requirement", "/dev/null"};
    return tool;
}

Tool read_conda(const Client& client, const std::string& program, const std::stop_token& /*stop*/) {
    const RcFiles usual(client,
                        {"/etc/conda/.condarc", in_config_home(client, "conda/.condarc"),
                         under(client, "HOME", ".conda/.condarc"), under(client, "HOME", ".condarc"),
                         under(client, "CONDA_PREFIX", ".condarc")},
                        RcFiles::Rank::yields);
    const RcFiles chosen(client, {client.environment.get("CONDARC")}, RcFiles::Rank::outranks);
    const auto find = [&](const std::string& key) {
        return chosen.find({key}) ? chosen.find({key}) : usual.find({key});
    };
    Tool tool;
    for (const auto* scheme : {"https", "http"}) { // No key but those of proxy_servers has these names.
        add_found(tool.proxies, find(scheme));
    }
    add_first(tool.roots, client,
              program == "conda" ? util::Strings{"REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "CONDA_SSL_VERIFY"}
                                 : util::Strings{"MAMBA_SSL_VERIFY"},
              find("sslverify"));
    if (!tool.roots.empty() && !util::contains(tool.roots[0].value, "/")) {
        const auto word = util::to_lower(tool.roots[0].value);
        tool.is_unverified = word == "false" || word == "no";
        tool.roots.clear();
    }
    tool.reads_system_roots = false;
    return tool;
}

Tool read_npm(const Client& client, const std::string& /*program*/, const std::stop_token& /*stop*/) {
    const RcFiles files(
        client, {named_or(client, "npm_config_userconfig", under(client, "HOME", ".npmrc")), ".npmrc"},
        RcFiles::Rank::yields);
    Tool tool;
    add_first(tool.proxies, client, {"npm_config_https_proxy"}, files.find({"httpsproxy"}));
    add_first(tool.proxies, client, {"npm_config_proxy"}, files.find({"proxy"}));
    std::vector<Setting> lists;
    add_first(lists, client, {"npm_config_noproxy"}, files.find({"noproxy"}));
    if (!lists.empty()) {
        tool.exemptions = lists[0];
    }
    add_first(tool.roots, client, {"npm_config_cafile"}, files.find({"cafile"}));
    add_variable(tool.roots, client, "NODE_EXTRA_CA_CERTS");
    tool.reads_system_roots = false;
    return tool;
}

} // namespace

const std::vector<KnownTool>& known_tools() {
    static const std::vector<KnownTool> k_tools = {
        {"curl", {"curl"}, read_curl},      {"wget", {"wget"}, read_wget},
        {"git", {"git"}, read_git},         {"python", {"python3"}, read_python},
        {"pip", {"pip", "pip3"}, read_pip}, {"conda", {"conda", "mamba", "micromamba"}, read_conda},
        {"npm", {"npm"}, read_npm},         {"apt", {"apt-config"}, read_apt}};
    return k_tools;
}

} // namespace mirror::doctor
