#pragma once

#include "client.hpp"
#include "mirror/util/process.hpp"

namespace mirror::doctor {

/// How one client program is set up in this shell.
struct Tool {
    /// Its own settings, which it prefers to the proxy variables.
    std::vector<Setting> proxies{};
    /// Its own no_proxy.
    std::optional<Setting> exemptions{};
    /// What names its trusted certificates, the setting that wins first.
    std::vector<Setting> roots{};
    bool reads_system_roots = true;
    /// It checks no certificate.
    bool is_unverified = false;
    /// Fetches from the trial host with the tool's own trust, but always through the daemon. Empty if there
    /// is no harmless way.
    util::Strings trial{};
    /// What fits none of the above.
    Findings remarks{};
};

struct KnownTool {
    std::string name;
    /// It is checked if one of these is on PATH.
    util::Strings programs;
    Tool (*read)(const Client& client, const std::string& program, const std::stop_token& stop);
};

const std::vector<KnownTool>& known_tools();
Tool read_git(const Client& client, const std::string& program, const std::stop_token& stop);
Tool read_apt(const Client& client, const std::string& program, const std::stop_token& stop);

/// Adds the variable to `settings` if it is set.
void add_variable(std::vector<Setting>& settings, const Client& client, const std::string& name);

/// Nothing if the tool is not installed. Without `may_try`, it is judged by its settings alone.
Findings check_tool(const KnownTool& known, const Client& client, bool may_try, const std::stop_token& stop);

} // namespace mirror::doctor
