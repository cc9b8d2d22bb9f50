#include "variables.hpp"

#include "mirror/net/upstream/proxy_settings.hpp"
#include "mirror/util/error.hpp"
#include "mirror/util/network.hpp"
#include "shell.hpp"

#include <fmt/core.h>

namespace mirror::doctor {
namespace {

/// Matches as curl, Python and git do.
bool exempts(const std::string& list, std::string_view host) {
    util::Environment environment;
    environment.set("https_proxy", "http://proxy");
    environment.set("no_proxy", list);
    return !upstream::proxy_for(util::Url::parse(fmt::format("https://{}", host)).value(), environment);
}

/// Hosts that nearly every install uses.
util::Strings exempted_forges(const std::string& list, const Daemon& daemon) {
    util::Strings hosts = {"github.com", "codeload.github.com", "raw.githubusercontent.com",
                           "gitee.com",  "gitlab.com",          "bitbucket.org"};
    const auto direct = util::join(daemon.direct, ",");
    std::erase_if(hosts, [&](const auto& host) { return !exempts(list, host) || exempts(direct, host); });
    return hosts;
}

void check_scheme(const Client& client, const std::string& lower, Findings& findings) {
    const auto upper = util::to_upper(lower);
    const auto fail = [&](std::string message) {
        findings.push_back({"proxy", Verdict::failed, std::move(message), client.set_up});
    };
    const auto& environment = client.environment;
    if (environment.get(lower).empty()) {
        fail(environment.get(upper).empty()
                 ? fmt::format("{} is not set, so downloads do not go to the daemon", lower)
                 : fmt::format("{} is set but {} is not, and wget and apt read only that", upper, lower));
    } else if (!client.daemon.is_at(environment.get(lower))) {
        fail(fmt::format("{} is {}, not the daemon{}", lower, show_proxy(environment.get(lower)),
                         client.daemon.is_at(environment.get(upper))
                             ? fmt::format(", and most clients prefer it to {}", upper)
                             : ""));
        return;
    }
    if (const auto value = environment.get(upper); !value.empty() && !client.daemon.is_at(value)) {
        fail(fmt::format("{} is {}, not the daemon, and some clients prefer it to {}", upper,
                         show_proxy(value), lower));
    }
}

} // namespace

Findings check_exemptions(const std::string& check, const Setting& list, const Daemon& daemon) {
    auto entries = util::words(util::replace_all(util::to_lower(list.value), ",", " "));
    if (util::has(entries, "*")) {
        return {{check, Verdict::failed, list.source + " has *, which turns the proxy off for every host",
                 list.cure}};
    }
    if (const auto hosts = exempted_forges(list.value, daemon); !hosts.empty()) {
        return {{check, Verdict::failed,
                 fmt::format("{} keeps {} from the daemon", list.source, util::join(hosts, ", ")),
                 list.cure}};
    }
    std::erase_if(entries, [&](std::string_view entry) {
        util::consume_prefix(entry, "*");
        util::consume_prefix(entry, ".");
        return daemon.is_bypassed_for(entry) || util::Network::parse(entry);
    });
    if (entries.empty()) {
        return {};
    }
    return {{check, Verdict::warning,
             fmt::format("{} keeps {} from the daemon, which has no such --direct host", list.source,
                         without_logins(util::join(entries, ", "))),
             list.cure}};
}

Findings check_variables(const Client& client) {
    const auto& environment = client.environment;
    Findings findings;
    check_scheme(client, "https_proxy", findings);
    check_scheme(client, "http_proxy", findings);
    const bool is_proxied = findings.empty();
    for (const auto* name : {"all_proxy", "ALL_PROXY"}) {
        if (const auto value = environment.get(name); !value.empty() && !client.daemon.is_at(value)) {
            findings.push_back(
                {"proxy", Verdict::warning,
                 fmt::format("{} is {}, so a client that prefers it to https_proxy bypasses the daemon", name,
                             show_proxy(value)),
                 client.set_up});
        }
    }
    for (const auto* name : {"no_proxy", "NO_PROXY"}) {
        const auto faults =
            check_exemptions("proxy", {name, environment.get(name), client.set_up}, client.daemon);
        findings.insert(findings.end(), faults.begin(), faults.end());
    }
    auto local = client.daemon.direct;
    local.insert(local.begin(), "localhost");
    std::erase_if(local, [&](const auto& host) {
        return !util::is_word(host, "-._") || host.empty() ||
               exempts(environment.first_of({"no_proxy", "NO_PROXY"}), host);
    });
    if (is_proxied && !local.empty()) {
        findings.push_back({"proxy", Verdict::warning,
                            fmt::format("no_proxy lacks {}, so requests for that go to the daemon too",
                                        util::join(local, ", ")),
                            client.set_up});
    }
    if (findings.empty()) {
        findings.push_back({"proxy", Verdict::ok, "http_proxy and https_proxy lead to the daemon"});
    }
    return findings;
}

Findings check_variables_for_packing(const util::Environment& environment) {
    for (const auto* name : {"https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"}) {
        const auto value = environment.get(name);
        if (value.empty()) {
            continue;
        }
        if (const auto url = parse_proxy(value); url && url->scheme == "http") {
            break;
        }
        return {{"proxy",
                 Verdict::warning,
                 fmt::format("{} is {}, and `pack` and `record` can use only an http:// proxy", name,
                             show_proxy(value)),
                 {"Give the proxy's HTTP port:",
                  {"export http_proxy=http://HOST:PORT https_proxy=http://HOST:PORT"}}}};
    }
    return {};
}

} // namespace mirror::doctor
