#pragma once

#include "mirror/util/process.hpp"
#include "mirror/util/url.hpp"

namespace mirror::git {

/// The git on PATH. Throws an Error that says how to get one if there is none.
const util::Path& program();
bool version_at_least(std::uint64_t major, std::uint64_t minor);

/// An environment in which git reads no configuration of the user or the system.
util::Environment clean_environment();

/// The user's own environment, in which git asks nothing of the user.
util::Environment unattended_environment();

/// The lines of git's standard error that say what went wrong, as one line.
std::string failure_reason(const util::Outcome& outcome);

/// The login that the user's credential helpers have for `url`, as a URL's user info; empty if they have
/// none. It never prompts.
std::string stored_login(const util::Url& url);

} // namespace mirror::git
