#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>

namespace mirror::serve {

/// How a request ended.
enum class Outcome {
    hit,
    miss,        ///< Not held. A caching daemon fetches and keeps it.
    revalidated, ///< Upstream confirmed the held copy.
    stale,       ///< Served out of date, because upstream failed or is being asked meanwhile.
    relayed,     ///< Passed on, and not kept.
    probe,       ///< Not held, but clients ask for it routinely and work without it.
    page,        ///< One of the daemon's own pages.
    refused,     ///< The client's fault.
    error,       ///< The fault of the daemon, the store or upstream.
};
constexpr std::size_t k_outcome_count = static_cast<std::size_t>(Outcome::error) + 1;

std::string_view to_string(Outcome outcome);

/// A request that has ended, for the log and the statistics.
struct AccessRecord {
    enum class Kind {
        mirrored,
        connect,
        page,
        poll, ///< A page that programs ask for every few seconds.
    };

    bool is_tunnel() const { return kind == Kind::connect && outcome == Outcome::relayed; }
    /// Those that were sent without being fetched for this request.
    std::uint64_t saved_bytes() const {
        const bool was_held =
            outcome == Outcome::hit || outcome == Outcome::revalidated || outcome == Outcome::stale;
        return was_held || collapsed ? bytes : 0;
    }

    Kind kind;
    std::string_view client;
    std::string_view method;
    std::string_view url; ///< With its secrets redacted.
    int status;
    Outcome outcome;
    std::uint64_t bytes;
    std::chrono::steady_clock::duration duration;
    /// False if the client went away, or the body could not be finished.
    bool complete;
    /// The request shared a download that another request started.
    bool collapsed = false;
    /// Why upstream failed, if it did.
    std::string_view problem{};
    /// The client's login, if logins are on.
    std::string_view user{};
};

} // namespace mirror::serve
