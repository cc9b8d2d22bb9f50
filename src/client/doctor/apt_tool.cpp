#include "shell.hpp"
#include "tool.hpp"

#include <fmt/core.h>

#include <map>

namespace mirror::doctor {
namespace {

/// What apt-get would use, by key in lower case.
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

} // namespace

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
            tool.remarks.push_back({"apt",
                                    Verdict::warning,
                                    setting.source + " outranks the daemon as its proxy",
                                    {"Remove it from the file that this finds:",
                                     {"grep -ri proxy /etc/apt/apt.conf /etc/apt/apt.conf.d"}}});
        } else if (rest == "proxy") {
            tool.proxies.push_back(setting);
        } else if (key == "acquire::https::cainfo") {
            tool.roots.push_back(setting);
        }
    }
    return tool;
}

} // namespace mirror::doctor
