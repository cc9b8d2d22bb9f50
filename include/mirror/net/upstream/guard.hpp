#pragma once

#include "mirror/net/upstream/settings.hpp"

// Keeps a daemon's clients, anonymous manifests and scanned entries from the addresses that they may not
// reach.

namespace mirror::upstream {

/// Throws a Failure with status 403 unless the settings allow `site` to be at `address`.
void require_allowed_address(const Settings& settings, const util::Url& site, const std::string& address);

/// The same for what shows before any name is looked up: an address in any notation, and the port of a
/// service that is not HTTP. An ftp URL is a Failure with status 501.
void require_allowed_site(const Settings& settings, const util::Url& site);

/// Looks the site up and judges its addresses, for a program that will connect by itself. It blocks. A name
/// that is not found passes, since it may be an alias of ssh's.
void require_allowed_name(const Settings& settings, const util::Url& site);

} // namespace mirror::upstream
