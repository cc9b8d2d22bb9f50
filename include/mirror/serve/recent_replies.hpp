#pragma once

#include "mirror/net/http/date.hpp"
#include "mirror/serve/reply.hpp"
#include "mirror/store/store.hpp"

#include <atomic>
#include <unordered_map>

namespace mirror::serve {

/// The small hits of the last few seconds, ready to be sent again. The very same request gets the same bytes,
/// but for Date and Age, while they are fresh and no process has changed the store. Safe to use from several
/// threads.
class RecentReplies {
public:
    using Clock = std::chrono::steady_clock;

    static constexpr std::uint64_t k_largest_body = 256UL * 1024;

    /// Also bounds how late a change shows that another machine makes over NFS.
    static constexpr http::Time k_longest_life = 10;

    struct Sent {
        /// The whole response.
        std::string bytes;
        int status;
        std::uint64_t body_size;
        /// For the log.
        std::string url;
        Stored source;

        /// The second that its Age is right for.
        http::Time time;
        /// Its Date is the daemon's own, rather than upstream's.
        bool has_own_date;
    };

    /// Take it before the store is read, so that a change in between is not missed.
    struct StoreVersion {
        http::Time time = 0;
        std::uint32_t index_version = 0;
        std::uint32_t cache_version = 0;

        bool is_soon_after(const StoreVersion& earlier) const;
    };

    explicit RecentReplies(store::Store& store) : m_store(store) {}

    /// The store as it was at some time after `arrival`, so requests that arrive together share one look.
    StoreVersion since(Clock::time_point arrival);

    /// `connection` stands for all that the connection adds to the request's meaning.
    static std::string key_of(const http::Request& request, std::string_view connection);

    /// Null if there is none.
    std::shared_ptr<const Sent> find(const std::string& key, const StoreVersion& moment,
                                     Clock::time_point arrival);
    /// False if too much is kept or still being sent.
    bool has_room(const StoreVersion& moment);
    /// Returns it, whether or not it came too late to be kept.
    std::shared_ptr<const Sent> add(const std::string& key, const StoreVersion& moment, Sent sent);

private:
    struct Kept {
        std::shared_ptr<const Sent> sent;
        /// When its file was last examined.
        Clock::time_point examined{};
    };

    StoreVersion look() const;
    /// It counts in `m_size` until the last client has had it.
    std::shared_ptr<const Sent> counted(Sent sent, std::size_t key_size);

    store::Store& m_store;
    std::mutex m_mutex;
    Clock::time_point m_looked{};
    StoreVersion m_seen;
    /// What all of `m_replies` were made from.
    StoreVersion m_moment;
    std::unordered_map<std::string, Kept> m_replies;
    std::shared_ptr<std::atomic<std::size_t>> m_size = std::make_shared<std::atomic<std::size_t>>(0);
};

} // namespace mirror::serve
