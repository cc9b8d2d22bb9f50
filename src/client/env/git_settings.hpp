#pragma once

#include "mirror/client/env/setup.hpp"

namespace mirror::env {

/// SECTION.SUBSECTION.NAME = VALUE
struct GitSetting {
    std::string section;
    std::string subsection;
    std::string name;
    std::string value;
};
using GitSettings = std::vector<GitSetting>;

/// Git uses the daemon as its proxy, and must trust its authority.
GitSettings git_through_proxy(const Setup& setup);
/// Git's URLs are rewritten to plain http ones on the daemon, so that it needs no authority.
GitSettings git_through_fetch(const Setup& setup);

/// For GIT_CONFIG_PARAMETERS.
std::string as_parameters(const GitSettings& settings);
std::string as_config_file(const GitSettings& settings);

} // namespace mirror::env
