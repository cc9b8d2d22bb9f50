#pragma once

#include "mirror/serve/admin/history.hpp"
#include "mirror/serve/admin/statistics.hpp"
#include "mirror/serve/handlers.hpp"
#include "mirror/serve/holdings.hpp"
#include "mirror/serve/traffic.hpp"

namespace mirror::admin {

/// A static build of mirror, for clients to download.
struct OfferedProgram {
    std::string name;
    std::string platform;
    std::string sha256;
    util::FileSlice content;
};

/// What the pages show about the daemon. A reload makes a new one.
struct DaemonInfo {
    serve::Holdings holdings;
    const Statistics& statistics;
    History& history;
    /// Blocks.
    std::function<std::vector<OfferedProgram>()> find_programs;
    const serve::Traffic& traffic;
    util::Path scratch;
    /// The CA's certificate, in DER.
    std::string authority;
    /// The hosts that client set-up leaves out of the proxy.
    util::Strings direct;
    /// "offline", "cache" or "record".
    std::string mode;
    /// Set only in cache mode.
    std::optional<std::uint64_t> cache_limit;
    bool has_logins = false;
};

/// What git's clients must rewrite to reach the held repositories, as address::scp_prefix_of gives it.
util::Strings scp_prefixes_of(const serve::Holdings& holdings);

/// The dashboard, the metrics, the API and client set-up. All of them only read.
serve::PageHandler make_pages(DaemonInfo daemon);

/// True if what is held may have a file that Hugging Face's clients take only by Xet.
bool needs_xet(const serve::Holdings& holdings);

} // namespace mirror::admin
