#pragma once

#include "mirror/admin/statistics.hpp"
#include "mirror/proxy/holdings.hpp"
#include "mirror/proxy/responder.hpp"
#include "mirror/proxy/traffic.hpp"

namespace mirror::admin {

/// The daemon that the pages are about, under one configuration.
struct Subject {
    proxy::Holdings holdings;
    const Statistics& statistics;
    const proxy::Traffic& traffic;
    util::Path scratch;
    /// The CA's certificate, in DER.
    std::string authority;
    /// The hosts that client set-up leaves out of the proxy.
    util::Strings direct;
    /// "offline", "cache" or "record".
    std::string mode;
    /// Nothing unless it caches.
    std::optional<std::uint64_t> cache_limit;
};

/// The dashboard, the metrics, the API and client set-up. All of them only read.
proxy::PageService make_pages(Subject subject);

} // namespace mirror::admin
