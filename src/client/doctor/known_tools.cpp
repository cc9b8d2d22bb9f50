// Where each tool takes its proxy and its trusted certificates from, and how to test it.

#include "mirror/address/repository_url.hpp"
#include "mirror/util/process.hpp"
#include "tool.hpp"

#include <fmt/core.h>

#include <map>

namespace mirror::doctor {
namespace {

std::string_view unquoted(std::string_view value) {
    if (value.starts_with('"') || value.starts_with('\'')) {
        return util::cut(value.substr(1), value.substr(0, 1)).before;
    }
    return util::trim(util::cut(value, " #").before);
}

Remedy comment_out(const util::Path& file, std::size_t line) {
    return {"That outranks the shell's settings. Make the line a comment:",
            {fmt::format("sed -i --follow-symlinks '{}s/^/#/' {}", line, util::shell_quote(file.string()))}};
}

/// Reads the "key = value" files of curl, wget, pip, npm and conda. Their syntaxes are close enough for the
/// few keys that matter here.
class RcFiles {
public:
    /// Whether a file takes precedence over what `mirror env` sets.
    enum class Priority { below_setup, above_setup };

    explicit RcFiles(const Client& client) : m_client(client) {}

    /// A later file overrides an earlier one. A missing file is skipped.
    void read(const util::Path& file, Priority priority = Priority::below_setup) {
        constexpr std::string_view k_separators = " \t=:";
        const auto folder = m_client.environment.get("MIRROR_CLIENT_FOLDER");
        const bool setup_wins =
            priority == Priority::below_setup || (!folder.empty() && file.string().starts_with(folder));
        const auto text = read_regular_file(file).value_or("");
        for (std::size_t number = 0; auto line : util::split(text, '\n')) {
            ++number;
            line = util::trim(line);
            const auto key = line.substr(0, line.find_first_of(k_separators));
            if (key.empty() || !util::is_word(key, "-_.")) {
                continue;
            }
            line.remove_prefix(std::min(line.size(), line.find_first_not_of(k_separators, key.size())));
            // Curl's short options keep their case, since -x is not -X.
            const auto name =
                key.size() == 2 && key[0] == '-'
                    ? std::string(key)
                    : util::to_lower(util::replace_all(util::replace_all(key, "-", ""), "_", ""));
            m_settings.emplace_back(name, Setting{fmt::format("{} in {}", key, file.string()),
                                                  std::string(unquoted(line)),
                                                  setup_wins ? m_client.set_up : comment_out(file, number)});
        }
    }

    /// The last setting of any of `keys`. Write them in lower case, without hyphens or underscores.
    std::optional<Setting> find(const util::Strings& keys) const {
        const auto found = std::find_if(m_settings.rbegin(), m_settings.rend(),
                                        [&](const auto& setting) { return util::has(keys, setting.first); });
        return found == m_settings.rend() ? std::nullopt : std::optional(found->second);
    }

private:
    const Client& m_client;
    std::vector<std::pair<std::string, Setting>> m_settings;
};

std::string test_url() {
    return fmt::format("https://{}/healthz", k_test_host);
}

/// $VARIABLE/name, or an empty path if the variable is not set.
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

/// The first of `variables` that is set, or else the setting from a file. An empty value counts as none.
std::optional<Setting> first_set(const Client& client, std::initializer_list<const char*> variables,
                                 const std::optional<Setting>& from_file = {}) {
    for (const auto* name : variables) {
        if (auto value = client.environment.get(name); !value.empty()) {
            return Setting{name, std::move(value), client.set_up};
        }
    }
    return from_file && !from_file->value.empty() ? from_file : std::nullopt;
}

Tool read_curl(const Client& client, const std::string& program, const std::stop_token& /*stop*/) {
    RcFiles files(client);
    for (const auto& file :
         {under(client, "CURL_HOME", ".curlrc"), under(client, "XDG_CONFIG_HOME", "curlrc"),
          under(client, "HOME", ".curlrc"), under(client, "HOME", ".config/curlrc")}) {
        if (std::error_code ignored; fs::exists(file, ignored)) {
            files.read(file, RcFiles::Priority::above_setup);
            break;
        }
    }
    Tool tool;
    add_found(tool.proxies,
              files.find({"proxy", "-x", "proxy1.0", "socks4", "socks4a", "socks5", "socks5hostname"}));
    add_found(tool.proxies, files.find({"preproxy"}));
    tool.no_proxy = files.find({"noproxy"});
    const auto cacert = files.find({"cacert"});
    tool.roots = cacert ? cacert : first_set(client, {"CURL_CA_BUNDLE", "SSL_CERT_FILE"});
    if (!files.find({"preproxy", "url"})) { // No option overrides these, so a test would contact other hosts.
        tool.test_command = {program,     "-fsS", "-o",      "/dev/null",
                             "--retry",   "0",    "--proxy", client.daemon.proxy_with_login(),
                             "--noproxy", "",     test_url()};
    }
    return tool;
}

Tool read_wget(const Client& client, const std::string& program, const std::stop_token& /*stop*/) {
    RcFiles files(client);
    files.read(named_or(client, "SYSTEM_WGETRC", "/etc/wgetrc"));
    files.read(named_or(client, "WGETRC", under(client, "HOME", ".wgetrc")), RcFiles::Priority::above_setup);
    Tool tool;
    add_found(tool.proxies, files.find({"httpsproxy"}));
    add_found(tool.proxies, files.find({"httpproxy"}));
    if (auto use = files.find({"useproxy"});
        use && util::has({"off", "no", "0"}, util::to_lower(use->value))) {
        tool.proxies.push_back({use->source, "", use->remedy});
    }
    tool.no_proxy = files.find({"noproxy"});
    tool.roots = files.find({"cacertificate"});
    tool.test_command = {program,
                         "-nv",
                         "-O",
                         "/dev/null",
                         "--tries=1",
                         "-e",
                         "use_proxy=on",
                         "-e",
                         "no_proxy=",
                         "-e",
                         "https_proxy=" + client.daemon.proxy_with_login(),
                         test_url()};
    return tool;
}

Tool read_python(const Client& client, const std::string& program, const std::stop_token& /*stop*/) {
    Tool tool;
    tool.roots = first_set(client, {"SSL_CERT_FILE"});
    // The current folder is taken off sys.path, because its files could shadow the standard library.
    tool.test_command = {program, "-c",
                         "import sys; sys.path = [p for p in sys.path if p]; import urllib.request as r; "
                         "r.urlopen(sys.argv[1])",
                         test_url()};
    return tool;
}

Tool read_pip(const Client& client, const std::string& program, const std::stop_token& /*stop*/) {
    const util::Path chosen = client.environment.get("PIP_CONFIG_FILE");
    RcFiles files(client);
    if (chosen != "/dev/null") {
        files.read("/etc/xdg/pip/pip.conf");
        files.read("/etc/pip.conf");
        if (std::error_code ignored; !fs::exists(chosen, ignored)) {
            files.read(under(client, "HOME", ".pip/pip.conf"));
            files.read(in_config_home(client, "pip/pip.conf"));
        }
        files.read(under(client, "VIRTUAL_ENV", "pip.conf"));
        files.read(chosen);
    }
    Tool tool;
    add_found(tool.proxies, first_set(client, {"PIP_PROXY"}, files.find({"proxy"})));
    tool.roots =
        first_set(client, {"REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT"}, files.find({"cert"}));
    // Pip downloads the constraints file, and then has no requirement to look for.
    tool.test_command = {program,         "download",
                         "--no-index",    "--no-cache-dir",
                         "--no-input",    "--disable-pip-version-check",
                         "--retries",     "0",
                         "--proxy",       client.daemon.proxy_with_login(),
                         "--constraint",  test_url(),
                         "--requirement", "/dev/null"};
    return tool;
}

Tool read_conda(const Client& client, const std::string& program, const std::stop_token& /*stop*/) {
    RcFiles files(client);
    files.read("/etc/conda/.condarc");
    files.read(in_config_home(client, "conda/.condarc"));
    files.read(under(client, "HOME", ".conda/.condarc"));
    files.read(under(client, "HOME", ".condarc"));
    files.read(under(client, "CONDA_PREFIX", ".condarc"));
    files.read(client.environment.get("CONDARC"), RcFiles::Priority::above_setup);
    Tool tool;
    for (const auto* scheme : {"https", "http"}) { // Only proxy_servers has keys with these names.
        add_found(tool.proxies, files.find({scheme}));
    }
    const auto verify = files.find({"sslverify"});
    tool.roots = program == "conda"
                     ? first_set(client, {"REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "CONDA_SSL_VERIFY"}, verify)
                     : first_set(client, {"MAMBA_SSL_VERIFY"}, verify);
    if (tool.roots && !util::contains(tool.roots->value, "/")) {
        const auto word = util::to_lower(tool.roots->value);
        tool.skips_verification = word == "false" || word == "no";
        tool.roots.reset();
    }
    tool.reads_system_roots = false;
    return tool;
}

Tool read_npm(const Client& client, const std::string& /*program*/, const std::stop_token& /*stop*/) {
    RcFiles files(client);
    files.read(named_or(client, "npm_config_userconfig", under(client, "HOME", ".npmrc")));
    files.read(".npmrc");
    Tool tool;
    add_found(tool.proxies, first_set(client, {"npm_config_https_proxy"}, files.find({"httpsproxy"})));
    add_found(tool.proxies, first_set(client, {"npm_config_proxy"}, files.find({"proxy"})));
    tool.no_proxy = first_set(client, {"npm_config_noproxy"}, files.find({"noproxy"}));
    const auto cafile = first_set(client, {"npm_config_cafile"}, files.find({"cafile"}));
    tool.roots = cafile ? cafile : first_set(client, {"NODE_EXTRA_CA_CERTS"});
    tool.reads_system_roots = false;
    return tool;
}

constexpr const char* k_example_repository = "https://github.com/OWNER/REPO";

/// Git's effective proxy and CA settings, by key.
std::map<std::string, std::string> git_settings(util::Command git, const std::stop_token& stop) {
    git.arguments.insert(
        git.arguments.end(),
        {"config", "-z", "--get-regexp", R"(^(http\.(.+\.)?proxy|http\.sslcainfo|remote\..+\.proxy)$)"});
    const auto outcome = util::run(git, {.stop = stop});
    if (outcome.status > 1) {
        throw util::Error("git cannot read its configuration: " + without_logins(util::trim(outcome.errors)));
    }
    std::map<std::string, std::string> settings;
    for (const auto record : util::split(outcome.output, '\0')) {
        if (const auto halves = util::cut(record, "\n"); !record.empty()) {
            settings[std::string(halves.before)] = halves.after;
        }
    }
    return settings;
}

/// Applies url.*.insteadOf to `url`. Git does not use the network for this.
std::string rewritten(util::Command git, const std::string& url, const std::stop_token& stop) {
    git.arguments.insert(git.arguments.end(), {"ls-remote", "--get-url", url});
    const auto outcome = util::run(git, {.stop = stop});
    return outcome.status == 0 ? std::string(util::trim(outcome.output)) : url;
}

/// The URL in an `http.URL.proxy` key, with its path but not its login.
std::string show_git_scope(std::string_view scope) {
    auto rest = util::cut(scope, "://").after;
    rest.remove_prefix(rest.rfind('@') + 1);
    return show_proxy(scope) + std::string(rest.substr(std::min(rest.find('/'), rest.size())));
}

void add_git_proxy(Tool& tool, const Client& client, const std::string& key, const std::string& value) {
    std::string_view scope = key;
    util::consume_suffix(scope, ".proxy");
    if (util::consume_prefix(scope, "remote.")) {
        if (!client.daemon.is_at(value)) {
            tool.other_findings.push_back(
                {"git",
                 Verdict::warning,
                 fmt::format("the remote {} here bypasses the daemon: it has {}", without_logins(scope),
                             show_proxy(value)),
                 {"Remove that setting:",
                  {util::contains(key, "@") ? "git config --edit"
                                            : "git config --unset-all " + util::shell_quote(key)}}});
        }
    } else if (!util::consume_prefix(scope, "http.")) {
        tool.proxies.push_back({"http.proxy", value, client.set_up});
    } else if (const auto site = parse_proxy(scope); !site || !client.daemon.is_bypassed_for(site->host)) {
        tool.proxies.push_back(
            {fmt::format("http.{}.proxy", site ? show_git_scope(scope) : "URL"), value, client.set_up});
    }
}

/// `url` is `k_example_repository` after the user's insteadOf rules. Git rewrites a URL only once, so our own
/// rules cannot undo a rewrite to ssh.
void judge_rewrite(Tool& tool, const std::string& url) {
    const auto over_http = util::Url::parse_http(url);
    const auto repository = address::RepositoryUrl::parse(url);
    if (over_http && repository &&
        repository->key() == address::RepositoryUrl::parse(k_example_repository).value().key()) {
        return;
    }
    const bool needs_network = repository && !over_http;
    tool.other_findings.push_back(
        {"git",
         needs_network ? Verdict::failed : Verdict::warning,
         fmt::format("an insteadOf turns {} into {}, which {}", k_example_repository,
                     repository ? repository->str() : without_logins(url),
                     over_http ? "the daemon may not hold" : "bypasses the daemon"),
         {"Remove it from git's configuration. Your own is in the file that this opens:",
          {"git config --global --edit"}}});
}

Tool read_git(const Client& client, const std::string& program, const std::stop_token& stop) {
    const util::Command git = {{program}, client.environment};
    Tool tool;
    tool.roots = first_set(client, {"GIT_SSL_CAINFO"});
    for (const auto& [key, value] : git_settings(git, stop)) {
        if (key == "http.sslcainfo") {
            tool.roots = tool.roots.value_or(Setting{"http.sslCAInfo", value, client.set_up});
        } else {
            add_git_proxy(tool, client, key, value);
        }
    }

    const auto is_through_fetch = [&](std::string_view url) {
        return util::contains(url, "/fetch/") && client.daemon.is_at(util::cut(url, "/fetch/").before);
    };
    if (const auto url = rewritten(git, k_example_repository, stop);
        !is_through_fetch(url) && !client.daemon.is_bypassed_for("github.com")) {
        judge_rewrite(tool, url);
    }
    const auto test_repository = fmt::format("https://{}/doctor.git", k_test_host);
    if (const auto url = rewritten(git, test_repository, stop); url == test_repository) {
        // A proxy for the whole URL overrides any that the user has for the site.
        tool.test_command = {
            program, "-c", fmt::format("http.{}.proxy={}", test_repository, client.daemon.proxy_with_login()),
            "ls-remote", test_repository};
    } else if (is_through_fetch(url)) {
        tool.skips_verification = true;
        tool.roots.reset();
    }
    return tool;
}

/// The settings that apt-get would use, by lower-case key.
std::map<std::string, Setting> apt_settings(const Client& client, const std::string& program,
                                            const std::stop_token& stop) {
    const auto outcome = util::run({{program, "dump"}, client.environment}, {.stop = stop});
    if (outcome.status != 0) {
        throw util::Error("apt cannot read its configuration: " + without_logins(util::trim(outcome.errors)));
    }
    std::map<std::string, Setting> general;
    std::map<std::string, Setting> own;
    for (const auto line : util::split(outcome.output, '\n')) {
        auto halves = util::cut(line, " \"");
        if (util::consume_suffix(halves.after, "\";") && !halves.after.empty()) {
            auto& settings = util::consume_prefix(halves.before, "Binary::apt-get::") ? own : general;
            settings[util::to_lower(halves.before)] = {std::string(halves.before), std::string(halves.after),
                                                       client.set_up};
        }
    }
    own.merge(general);
    return own;
}

Tool read_apt(const Client& client, const std::string& program, const std::stop_token& stop) {
    Tool tool;
    for (auto [key, setting] : apt_settings(client, program, stop)) {
        std::string_view rest = key;
        if (!util::consume_prefix(rest, "acquire::http::") &&
            !util::consume_prefix(rest, "acquire::https::")) {
            continue;
        }
        setting.value = setting.value == "DIRECT" ? "" : setting.value;
        const bool is_for_host = util::consume_prefix(rest, "proxy::");
        if (is_for_host ? !client.daemon.is_bypassed_for(rest) && !client.daemon.is_at(setting.value)
                        : rest == "proxy-auto-detect" || rest == "proxyautodetect") {
            tool.other_findings.push_back({"apt",
                                           Verdict::warning,
                                           setting.source + " outranks the daemon as its proxy",
                                           {"Remove it from the file that this finds:",
                                            {"grep -ri proxy /etc/apt/apt.conf /etc/apt/apt.conf.d"}}});
        } else if (rest == "proxy") {
            tool.proxies.push_back(setting);
        } else if (key == "acquire::https::cainfo") {
            tool.roots = setting;
        }
    }
    return tool;
}

} // namespace

const std::vector<KnownTool>& known_tools() {
    static const std::vector<KnownTool> k_tools = {
        {"curl", {"curl"}, read_curl},      {"wget", {"wget"}, read_wget},
        {"git", {"git"}, read_git},         {"python", {"python3"}, read_python},
        {"pip", {"pip", "pip3"}, read_pip}, {"conda", {"conda", "mamba", "micromamba"}, read_conda},
        {"npm", {"npm"}, read_npm},         {"apt", {"apt-config"}, read_apt},
        {"maven", {"mvn"}, read_maven}};
    return k_tools;
}

} // namespace mirror::doctor
