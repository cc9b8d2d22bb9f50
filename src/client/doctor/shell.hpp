#pragma once

#include "mirror/client/doctor/finding.hpp"
#include "mirror/util/environment.hpp"
#include "mirror/util/url.hpp"

// How values from the user's shell are read and shown, and how commands for it are written.

namespace mirror::doctor {

/// A proxy as a variable or a file gives it, without its login. Nothing if it is no address.
std::optional<util::Url> parse_proxy(std::string_view value);
/// The same for a message, so with no password.
std::string show_proxy(std::string_view value);
/// Another program's message, less all that may be a password.
std::string without_logins(std::string_view message);

/// How this shell starts this program, which may have been taken out of a bundle.
std::string own_name(const util::Environment& environment);
Cure set_up_again(const util::Environment& environment, const util::Url& server);

} // namespace mirror::doctor
