#pragma once

#include "mirror/util/url.hpp"

namespace mirror::git {

/// The login that the user's credential helpers have for `url`, as a URL's user info; empty if they have
/// none. It never prompts.
std::string stored_login(const util::Url& url);

} // namespace mirror::git
