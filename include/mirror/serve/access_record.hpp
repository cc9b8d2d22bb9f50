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
    stale,       ///< Held but out of date, and upstream could not be had or is asked meanwhile.
    relayed,     ///< Passed on, and not kept.
    probe,       ///< Not held, but the client asks as a matter of routine and does without.
    page,        ///< One of the daemon's own pages.
    refused,     ///< The client's fault.
    error,       ///< The daemon's, the store's or upstream's.
};
constexpr std::size_t k_outcome_count = static_cast<std::size_t>(Outcome::error) + 1;

std::string_view to_string(Outcome outcome);

/// A request that has ended, for the log and the statistics.
struct AccessRecord {
    enum class Kind {
        mirrored,
        connect,
        page,
        /// A page that programs ask for every few seconds.
        poll,
    };

    Kind kind;
    std::string_view client;
    std::string_view method;
    std::string_view url; ///< Redacted.
    int status;
    Outcome outcome;
    std::uint64_t bytes;
    std::chrono::steady_clock::duration duration;
    /// False if the client went away, or the body could not be finished.
    bool complete;
    /// It shared the download that another request had begun.
    bool collapsed = false;
    /// Why upstream failed, if it did.
    std::string_view problem{};
};

} // namespace mirror::serve
