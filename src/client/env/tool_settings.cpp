#include "tool_settings.hpp"

#include <fmt/core.h>

namespace mirror::env {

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
    util::Strings patterns = {"127.*"};
    for (const auto& host : setup.unproxied_hosts()) {
        patterns.push_back(host_in_url(host));
        // In no_proxy a name covers its subdomains.
        if (util::has(setup.direct, host) && !util::contains(host, ":")) {
            patterns.push_back("*." + host);
        }
    }
    options.push_back("-Dhttp.nonProxyHosts=" + util::join(patterns, "|")); // It covers https too.
    return options;
}

std::string bazel_startup_line(std::string_view option) {
    return fmt::format("startup \"--host_jvm_args={}\"\n", option);
}

std::string conda_proxy_servers(const Setup& setup) {
    auto text = fmt::format("proxy_servers:\n  http: {0}\n  https: {0}\n", setup.server);
    // Conda ignores no_proxy once it has proxy_servers, but takes an empty proxy for one host.
    for (const auto& host : setup.unproxied_hosts()) {
        text += fmt::format("  'http://{0}': ''\n  'https://{0}': ''\n", host);
    }
    return text;
}

} // namespace mirror::env
