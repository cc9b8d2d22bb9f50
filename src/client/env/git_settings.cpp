#include "git_settings.hpp"

#include "mirror/address/git_detour.hpp"
#include "tool_settings.hpp"

#include <fmt/core.h>

namespace mirror::env {
namespace {

void rewrite_fetches(GitSettings& settings, std::string_view from, std::string_view to) {
    settings.push_back({"url", std::string(to), "insteadOf", std::string(from)});
    // Pushes go where they always did.
    settings.push_back({"url", std::string(from), "pushInsteadOf", std::string(from)});
}

/// The longest prefix wins, so a rewrite to itself is an exception to a shorter one.
void leave_alone(GitSettings& settings, std::string_view before_host, const std::string& host) {
    // With what ends the host, or it would cover longer names too.
    for (const char end : {'/', ':'}) {
        const auto prefix = fmt::format("{}{}{}", before_host, host_in_url(host), end);
        settings.push_back({"url", prefix, "insteadOf", prefix});
    }
}

void add_detours(GitSettings& settings, const Setup& setup) {
    for (const auto& detour : address::k_git_detours) {
        rewrite_fetches(settings, detour.original_prefix, detour.prefix);
    }
    for (const auto& host : setup.direct) {
        for (const auto* before_host : {"git://", "ssh://", "ssh://git@", "git@"}) {
            leave_alone(settings, before_host, host);
        }
    }
}

} // namespace

GitSettings git_through_proxy(const Setup& setup) {
    GitSettings settings = {{"http", "", "proxy", setup.server}};
    add_detours(settings, setup);
    return settings;
}

GitSettings git_through_fetch(const Setup& setup) {
    const auto detours = util::Url::parse(address::k_git_detours[0].prefix).value();
    GitSettings settings = {{"http", "http://" + detours.host, "proxy", setup.server},
                            {"http", setup.server, "proxy", ""}};
    add_detours(settings, setup);
    for (const auto* scheme : {"https://", "http://"}) {
        rewrite_fetches(settings, scheme, setup.server + "/fetch/");
        for (const auto& host : setup.unproxied_hosts()) {
            leave_alone(settings, scheme, host);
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

std::string as_config_file(const GitSettings& settings) {
    std::string text;
    for (const auto& [section, subsection, name, value] : settings) {
        text += fmt::format("[{}{}]\n\t{} = \"{}\"\n", section,
                            subsection.empty() ? "" : fmt::format(" \"{}\"", subsection), name, value);
    }
    return text;
}

} // namespace mirror::env
