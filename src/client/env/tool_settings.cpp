#include "tool_settings.hpp"

#include "mirror/address/git_rewrite.hpp"
#include "remote_helper.hpp"

#include <fmt/core.h>

namespace mirror::env {
namespace {

void rewrite_fetches(GitSettings& settings, std::string_view from, std::string_view to) {
    settings.push_back({"url", std::string(to), "insteadOf", std::string(from)});
    // Pushes keep their original URL.
    settings.push_back({"url", std::string(from), "pushInsteadOf", std::string(from)});
}

/// Git applies the longest matching prefix, so rewriting a host to itself exempts it from a shorter rule.
void exempt_host(GitSettings& settings, std::string_view before_host, const std::string& host) {
    // The prefix includes the character after the host, or it would match longer host names too.
    for (const char end : std::string_view(util::contains(before_host, "://") ? "/:" : ":")) {
        const auto prefix = fmt::format("{}{}{}", before_host, host_in_url(host), end);
        settings.push_back({"url", prefix, "insteadOf", prefix});
    }
}

/// The held and the common starts of the scp form. No prefix covers them all without taking in local paths,
/// so the rest is left to the ssh wrapper.
util::Strings scp_prefixes(const Setup& setup) {
    auto prefixes = setup.scp_prefixes;
    for (const auto* host : {"github.com", "gitlab.com", "gitee.com", "bitbucket.org"}) {
        if (!util::has(setup.direct, host)) {
            util::add_once(prefixes, fmt::format("{}:", host));
        }
    }
    // GitHub's users for organisations. No host can be exempted from a rule that ends inside the user.
    for (int digit = 1; digit <= 9 && setup.direct.empty(); ++digit) {
        prefixes.push_back(fmt::format("org-{}", digit));
    }
    return prefixes;
}

void rewrite_git_and_ssh(GitSettings& settings, const Setup& setup, SshFetches ssh) {
    util::Strings before_hosts = {"ssh://git@"};
    const auto rewrite_any_host = [&](std::string_view from, std::string_view to) {
        rewrite_fetches(settings, from, to);
        before_hosts.emplace_back(from);
    };
    for (const auto& rewrite : address::k_git_rewrites) {
        if (ssh == SshFetches::rewritten || rewrite.original_prefix == "git://") {
            rewrite_any_host(rewrite.original_prefix, rewrite.prefix);
        } else {
            before_hosts.emplace_back(rewrite.original_prefix);
        }
    }
    if (ssh == SshFetches::by_helper) {
        settings.push_back({"include", "", "path", in_folder(k_helper_settings_name)});
    }
    // A cache cannot fetch a private repository, and a rewrite would keep git from the real ssh.
    if (!setup.is_caching) {
        // A direct host can be exempted only for a known user.
        const std::string user = setup.direct.empty() ? "" : "git@";
        for (const auto* scheme : {"git+ssh://", "ssh+git://"}) {
            rewrite_any_host(scheme + user, std::string(address::k_ssh_rewrite.prefix) + user);
        }
        for (const auto& prefix : scp_prefixes(setup)) {
            rewrite_fetches(settings, prefix, address::rewritten_scp_prefix(prefix));
        }
    }
    for (const auto& host : setup.direct) {
        for (const auto& before_host : before_hosts) {
            exempt_host(settings, before_host, host);
        }
    }
}

std::string java_unproxied_hosts(const Setup& setup) {
    util::Strings patterns = {"127.*"};
    for (const auto& host : setup.unproxied_hosts()) {
        patterns.push_back(host_in_url(host));
        // In no_proxy a name covers its subdomains.
        if (util::has(setup.direct, host) && !util::contains(host, ":")) {
            patterns.push_back("*." + host);
        }
    }
    return util::join(patterns, "|");
}

} // namespace

std::string login_warning(const Setup& setup, std::string_view comment_mark) {
    return setup.login
               ? fmt::format("{} It holds a password, which anyone who can read it can use.\n", comment_mark)
               : "";
}

std::string in_folder(std::string_view name) {
    return fmt::format("{}/{}", k_folder, name);
}

std::string host_in_url(const std::string& host) {
    return util::contains(host, ":") ? fmt::format("[{}]", host) : host;
}

util::Strings java_proxy_options(const Setup& setup) {
    const auto server = util::Url::parse(setup.server).value();
    util::Strings options;
    for (const auto* scheme : {"http", "https"}) {
        options.push_back(fmt::format("-D{}.proxyHost={}", scheme, server.host));
        options.push_back(fmt::format("-D{}.proxyPort={}", scheme, server.effective_port()));
    }
    // The login is not among them: Java would ignore it, and print it whenever it starts.
    if (setup.login) {
        options.emplace_back(k_java_basic_option);
    }
    options.push_back("-Dhttp.nonProxyHosts=" + java_unproxied_hosts(setup)); // It covers https too.
    return options;
}

std::string bazel_startup_line(std::string_view option) {
    return fmt::format("startup \"--host_jvm_args={}\"\n", option);
}

std::string apt_index_settings(const Setup& setup, std::string_view prefix) {
    if (!setup.is_offline) {
        return {};
    }
    // A held index outlives its date, but its signature is still checked. An update fails for want of any
    // index that the signature covers, so apt must not ask for those that only describe the packages.
    auto text =
        fmt::format("{0}Acquire::Check-Valid-Until \"false\";\n{0}Acquire::PDiffs \"false\";\n", prefix);
    for (const auto* target : {"Translations", "CNF", "DEP-11", "DEP-11-icons", "DEP-11-icons-small",
                               "DEP-11-icons-hidpi", "DEP-11-icons-large", "DEP-11-icons-large-hidpi"}) {
        text += fmt::format("{}Acquire::IndexTargets::deb::{}::DefaultEnabled \"false\";\n", prefix, target);
    }
    return text;
}

std::string conda_proxy_servers(const Setup& setup) {
    auto text = fmt::format("proxy_servers:\n  http: {0}\n  https: {0}\n", setup.proxy());
    // Conda ignores no_proxy once it has proxy_servers, but accepts an empty proxy for a single host.
    for (const auto& host : setup.unproxied_hosts()) {
        text += fmt::format("  'http://{0}': ''\n  'https://{0}': ''\n", host);
    }
    return text;
}

std::string maven_settings(const Setup& setup) {
    const auto server = util::Url::parse(setup.server).value();
    const auto login = setup.login
                           ? fmt::format("      <username>{}</username>\n      <password>{}</password>\n",
                                         setup.login->armoured().name, setup.login->armoured().password)
                           : "";
    return fmt::format(R"(<settings>
  <proxies>
    <proxy>
      <id>mirror</id>
      <protocol>http</protocol>
      <host>{}</host>
      <port>{}</port>
{}      <nonProxyHosts>{}</nonProxyHosts>
    </proxy>
  </proxies>
</settings>
)",
                       server.host, server.effective_port(), login,
                       // Maven makes a regular expression of it, in which brackets would be syntax.
                       util::replace_all(util::replace_all(java_unproxied_hosts(setup), "[", "*"), "]", "*"));
}

GitSettings git_through_proxy(const Setup& setup, SshFetches ssh) {
    GitSettings settings = {{"http", "", "proxy", setup.proxy()}};
    rewrite_git_and_ssh(settings, setup, ssh);
    return settings;
}

GitSettings git_through_fetch(const Setup& setup) {
    const auto rewritten = util::Url::parse(address::k_ssh_rewrite.prefix).value();
    GitSettings settings = {{"http", "http://" + rewritten.host, "proxy", setup.proxy()},
                            {"http", setup.server, "proxy", ""}};
    if (setup.login) { // Not in the URLs, which git shows.
        settings.push_back(
            {"http", setup.server, "extraHeader", "Authorization: " + setup.login->authorization()});
    }
    rewrite_git_and_ssh(settings, setup, SshFetches::rewritten);
    for (const auto* scheme : {"https://", "http://"}) {
        rewrite_fetches(settings, scheme, setup.server + "/fetch/");
        for (const auto& host : setup.unproxied_hosts()) {
            exempt_host(settings, scheme, host);
        }
    }
    return settings;
}

std::string as_parameters(const GitSettings& settings) {
    util::Strings words;
    for (const auto& [section, subsection, name, value] : settings) {
        // The 'key=value' form is the only one that git before 2.31 reads.
        words.push_back(
            fmt::format("'{}.{}{}={}'", section, subsection.empty() ? "" : subsection + '.', name, value));
    }
    return util::join(words, " ");
}

} // namespace mirror::env
