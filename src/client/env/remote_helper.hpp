#pragma once

#include "mirror/client/env/setup.hpp"

// A cache cannot fetch a private repository, and git cannot go back to ssh from a URL that was rewritten to
// http. So a cache's clients give ssh URLs to a remote helper, which asks the daemon first and then uses ssh.

namespace mirror::env {

/// The file of git settings that sends ssh URLs to the helper.
constexpr std::string_view k_helper_settings_name = "gitconfig";

/// Adds the helper, and that file.
void add_remote_helper(Setup& setup);

} // namespace mirror::env
