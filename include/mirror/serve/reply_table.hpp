#pragma once

#include "mirror/net/http/header_watch.hpp"
#include "mirror/serve/reply.hpp"
#include "mirror/store/store.hpp"
#include "mirror/util/string_pool.hpp"

#include <boost/intrusive/list.hpp>
#include <boost/unordered/unordered_flat_map.hpp>

#include <deque>

namespace mirror::serve {

/// A small hit, in memory and ready to send.
struct ReadyReply {
    /// As http::Framing::partial_header gives it, without any Age that grows.
    std::string_view header;
    std::string_view body;
    /// For the log.
    std::string_view url;
    int status = 0;
    bool needs_date = false;
    /// As in Stored.
    std::optional<http::Time> born;
};

/// The replies to small hits, by URL, for the I/O threads to send without a worker, a database or a file.
///
/// The handlers make each reply once. It then answers every request that agrees with the first in the headers
/// that the handlers read, until it expires, its source changes, or it has been idle the longest. Safe to use
/// from several threads. It must outlive the replies that it gives out.
class ReplyTable {
public:
    using Clock = std::chrono::steady_clock;
    using Found = std::shared_ptr<const ReadyReply>;

    static constexpr std::uint64_t k_largest_body = 256UL * 1024;
    static constexpr std::size_t k_capacity = 64UL << 20U;

    /// Differs after any change to the store that could change any reply.
    struct Version {
        std::uint32_t index = 0;
        std::uint32_t cache = 0;
        std::uint32_t own_cache = 0;

        bool operator==(const Version&) const = default;
    };

    /// What `find` has learnt of a request, for `add`.
    struct Lookup {
        std::string key;
        std::string selection;
        Version version;
    };

    /// A caching daemon's replies each depend on one URL's entries. Any other's may depend on the whole
    /// cache.
    ReplyTable(store::Store& store, bool is_caching) : m_store(store), m_is_caching(is_caching) {}

    /// Sees every change to the store that came before `arrival`. Requests that arrive together share one
    /// look at it. `connection` is whatever else decides the request's meaning, such as the tunnel that it is
    /// in.
    Found find(const http::Request& request, std::string_view connection, Clock::time_point arrival,
               Lookup& lookup);

    /// For a request that `find` had nothing for. `selector` has the headers that the handlers read. Returns
    /// the reply for sending, or null if it is not of a kind to keep or too much is still being sent.
    Found add(const http::Request& request, const Lookup& lookup, http::HeaderSelector selector,
              const Reply& reply, const util::Url& url);

private:
    /// A hit costs mostly its misses in the processor's cache, so all that it reads lies close together.
    struct Entry : boost::intrusive::list_base_hook<> {
        /// The next with the same hash.
        std::shared_ptr<Entry> next;
        std::shared_ptr<const http::HeaderSelector> selector;
        util::StringPool::Shared selection;
        std::string_view key;
        ReadyReply reply;
        http::Time made = 0;
        http::Time expiry = 0;
        store::Revision revision;
        /// When its file was last seen to be unchanged.
        Clock::time_point checked;

        /// Holds the key, the header and the URL.
        std::string text;
        util::StringPool::Shared body;
        store::Stamp stamp;
        std::string cache_entry;

        std::size_t cost() const;
    };

    Version read_version() const;
    std::shared_ptr<Entry> make_entry(const http::Request& request, const std::string& key,
                                      const Reply& reply, const util::Url& url);
    std::shared_ptr<const http::HeaderSelector> share(http::HeaderSelector selector);
    bool is_current(Entry& entry, Clock::time_point arrival);
    void insert(const std::shared_ptr<Entry>& entry);
    void erase(const Entry& entry);
    bool is_full() const { return m_strings.size() + m_cost > k_capacity; }

    store::Store& m_store;
    bool m_is_caching;
    util::StringPool m_strings;

    std::mutex m_mutex;
    Version m_version;
    Clock::time_point m_version_read{};
    Clock::time_point m_last_arrival{};
    /// By a hash of the key.
    boost::unordered_flat_map<std::size_t, std::shared_ptr<Entry>> m_entries;
    /// The most recently checked first. It follows `m_entries`, since it must not outlive the entries.
    boost::intrusive::list<Entry> m_by_use;
    /// Of the entries, without their pooled strings.
    std::size_t m_cost = 0;
    /// The latest few. Most entries have one of two or three.
    std::deque<std::shared_ptr<const http::HeaderSelector>> m_selectors;
};

} // namespace mirror::serve
