#pragma once

#include "mirror/net/http/transfers.hpp"
#include "mirror/serve/upstream_failures.hpp"
#include "mirror/util/handle.hpp"

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>
#include <unordered_map>

namespace mirror::serve {

/// What a daemon's clients have under way. Safe to use from several threads.
class Traffic {
public:
    /// Counts one open request while it lives.
    class Request : util::Immovable {
    public:
        explicit Request(Traffic& traffic) : m_traffic(traffic) { ++traffic.open_requests; }
        ~Request() { --m_traffic.open_requests; }

    private:
        Traffic& m_traffic;
    };

    /// Counts one open connection while it lives.
    class Connection : util::Immovable {
    public:
        Connection(Traffic& traffic, std::string client) : m_traffic(traffic), m_client(std::move(client)) {
            const std::scoped_lock lock(traffic.m_mutex);
            m_rank = ++traffic.m_connections_by_client[m_client];
        }

        ~Connection() {
            const std::scoped_lock lock(m_traffic.m_mutex);
            if (--m_traffic.m_connections_by_client[m_client] == 0) {
                m_traffic.m_connections_by_client.erase(m_client);
            }
        }

        /// How many connections the client had when this one opened, including this one.
        std::size_t rank() const { return m_rank; }

    private:
        Traffic& m_traffic;
        std::string m_client;
        std::size_t m_rank;
    };

    // At shutdown, these show whether requests are still open, and whether they make progress.
    std::atomic<std::size_t> open_requests = 0;
    std::atomic<std::uint64_t> steps = 0;

    /// Mirrored bodies that are large or of unknown size.
    http::Transfers to_clients;
    http::Transfers from_upstream;
    UpstreamFailures failures;

    std::size_t connections() const {
        const std::scoped_lock lock(m_mutex);
        std::size_t total = 0;
        for (const auto& client : m_connections_by_client) {
            total += client.second;
        }
        return total;
    }

private:
    mutable std::mutex m_mutex;
    std::unordered_map<std::string, std::size_t> m_connections_by_client;
};

} // namespace mirror::serve
