#pragma once

#include "mirror/net/http/date.hpp"
#include "mirror/serve/reply.hpp"
#include "mirror/store/store.hpp"

#include <atomic>
#include <unordered_map>

namespace mirror::serve {

/// An in-memory cache of the last few seconds' small hits. An identical request gets the same bytes, apart
/// from Date and Age, while the reply is fresh and the store is unchanged. Safe to use from several threads.
class RecentReplies {
public:
    using Clock = std::chrono::steady_clock;

    static constexpr std::uint64_t k_largest_body = 256UL * 1024;

    /// This also limits how long a change made by another machine over NFS can go unnoticed.
    static constexpr http::Time k_longest_life = 10;

    struct Sent {
        /// The whole response.
        std::string bytes;
        int status;
        std::uint64_t body_size;
        /// For the log.
        std::string url;
        Stored source;

        /// The time for which the Age header is correct.
        http::Time time;
        /// The daemon added the Date header; it did not come from upstream.
        bool has_own_date;
    };

    /// Take this before reading the store, so that a change in between is noticed.
    struct StoreVersion {
        http::Time time = 0;
        std::uint32_t index_version = 0;
        std::uint32_t cache_version = 0;

        /// Also false once `k_longest_life` has passed.
        bool is_unchanged_since(const StoreVersion& earlier) const;
    };

    explicit RecentReplies(store::Store& store) : m_store(store) {}

    /// The store's version at some time after `arrival`. Requests that arrive together share one read.
    StoreVersion version_after(Clock::time_point arrival);

    /// `connection` is whatever else decides the request's meaning, such as the tunnel that it is in.
    static std::string key_of(const http::Request& request, std::string_view connection);

    std::shared_ptr<const Sent> find(const std::string& key, const StoreVersion& version,
                                     Clock::time_point arrival);
    /// False if too much is kept or still being sent.
    bool has_room(const StoreVersion& version);
    /// Returns the reply for sending, even if it is already too old to cache.
    std::shared_ptr<const Sent> add(const std::string& key, const StoreVersion& version, Sent sent);

private:
    struct Entry {
        std::shared_ptr<const Sent> sent;
        /// When the reply's file was last checked for changes.
        Clock::time_point checked{};
    };

    StoreVersion read_version() const;
    /// Counts the reply in `m_size` until the last pointer to it is gone.
    std::shared_ptr<const Sent> counted(Sent sent, std::size_t key_size);

    store::Store& m_store;
    std::mutex m_mutex;
    Clock::time_point m_last_read{};
    StoreVersion m_seen;
    /// The version that all of `m_replies` were made from.
    StoreVersion m_version;
    std::unordered_map<std::string, Entry> m_replies;
    std::shared_ptr<std::atomic<std::size_t>> m_size = std::make_shared<std::atomic<std::size_t>>(0);
};

} // namespace mirror::serve
