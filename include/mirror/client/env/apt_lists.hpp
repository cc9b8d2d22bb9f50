#pragma once

#include "mirror/util/file.hpp"

namespace mirror::env {

/// How apt's User-Agent starts.
constexpr std::string_view k_apt_agent = "Debian APT";

/// Apt downloads no index that it already has, so a recording may lack them. Returns a command that fetches
/// all of them into `folder`, and changes nothing else. It is empty unless some of the `asked` URLs are from
/// one of this machine's sources.
util::Strings command_for_whole_apt_lists(const util::Strings& asked, const util::Path& folder);

} // namespace mirror::env
