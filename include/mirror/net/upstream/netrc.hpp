#pragma once

#include "mirror/util/environment.hpp"

#include <optional>
#include <string>
#include <string_view>

namespace mirror::upstream {

/// The text of the user's .netrc; empty if there is none.
std::string read_netrc(const util::Environment& environment);

/// "login:password" for `host`, from the text of a .netrc file. Its `default` entry is ignored, since
/// that would go to every host that a manifest or a redirect names.
std::optional<std::string> netrc_credentials(std::string_view netrc, std::string_view host);

} // namespace mirror::upstream
