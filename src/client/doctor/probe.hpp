#pragma once

#include "probe_request.hpp"

// Single requests to what may be a daemon, which give up soon.

namespace mirror::doctor {

/// The daemon answers for this host with its own pages, so a request for it is no miss and fetches nothing.
constexpr std::string_view k_trial_host = "mirror.invalid";

Probe probe_page(const util::Url& server, const std::string& path);

/// Asks for a page of the trial host through the proxy, over TLS, trusting only `authority`.
Probe probe_tunnel(const util::Url& server, const std::string& authority);

} // namespace mirror::doctor
