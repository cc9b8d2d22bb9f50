#pragma once

#include "mirror/util/handle.hpp"

#include <atomic>
#include <chrono>
#include <cstdint>
#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace mirror::http {

/// The downloads or the replies in progress, for the dashboard. Safe to use from several threads.
class Transfers : util::Immovable {
public:
    struct Progress {
        /// Without secrets.
        std::string url;
        /// Empty unless it goes to a client.
        std::string client;
        std::optional<std::uint64_t> size;
        std::uint64_t moved = 0;
        std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
    };

    /// Lists one transfer for as long as it lives. `moved` must outlive it.
    class Listing : util::Immovable {
    public:
        Listing(Transfers& transfers, Progress description, const std::atomic<std::uint64_t>& moved);
        ~Listing();

    private:
        friend class Transfers;

        Transfers& m_transfers;
        Progress m_description;
        const std::atomic<std::uint64_t>& m_moved;
        std::list<const Listing*>::iterator m_place;
    };

    /// The oldest first.
    std::vector<Progress> oldest(std::size_t most) const;
    std::size_t count() const;
    /// The bytes of all transfers, including finished ones.
    std::uint64_t total_moved() const;

private:
    mutable std::mutex m_mutex;
    std::list<const Listing*> m_listings;
    std::uint64_t m_moved_by_ended = 0;
};

} // namespace mirror::http
