#pragma once

#include "mirror/http/date.hpp"
#include "mirror/proxy/reply.hpp"
#include "mirror/store/store.hpp"

#include <unordered_map>

namespace mirror::proxy {

/// The small hits of the current second, ready to be sent again. The very same request gets the very same
/// bytes until the clock ticks or any process changes the store, since nothing else can change its answer,
/// Date and Age included. Safe to use from several threads, and never blocks.
class RecentReplies {
public:
    static constexpr std::uint64_t k_largest_body = 256UL * 1024;

    struct Sent {
        /// The whole response.
        std::string bytes;
        int status;
        std::uint64_t body_size;
        /// For the log.
        std::string url;
        Stored source;
        /// Of that file, so that damage to it shows at once.
        timespec changed;
    };

    /// Take it before the store is read, so that a change in between is not missed.
    struct Moment {
        http::Time time = 0;
        std::uint32_t index_version = 0;
        std::uint32_t cache_version = 0;

        bool operator==(const Moment&) const = default;
    };

    explicit RecentReplies(store::Store& store) : m_store(store) {}

    Moment now() const;

    /// `connection` stands for all that the connection adds to the request's meaning.
    static std::string key_of(const http::Request& request, std::string_view connection);

    /// Null if there is none.
    std::shared_ptr<const Sent> find(const std::string& key, const Moment& moment);
    void add(const std::string& key, const Moment& moment, std::shared_ptr<const Sent> sent);

private:
    store::Store& m_store;
    std::mutex m_mutex;
    Moment m_moment;
    std::unordered_map<std::string, std::shared_ptr<const Sent>> m_replies;
    std::size_t m_size = 0;
};

} // namespace mirror::proxy
