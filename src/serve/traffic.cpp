#include "mirror/serve/traffic.hpp"

namespace mirror::serve {

Traffic::Connection::Connection(Traffic& traffic, std::string client)
    : m_traffic(traffic), m_client(std::move(client)) {
    const std::scoped_lock lock(traffic.m_mutex);
    m_rank = ++traffic.m_connections_by_client[m_client];
}

Traffic::Connection::~Connection() {
    const std::scoped_lock lock(m_traffic.m_mutex);
    if (--m_traffic.m_connections_by_client[m_client] == 0) {
        m_traffic.m_connections_by_client.erase(m_client);
    }
}

std::size_t Traffic::connections() const {
    const std::scoped_lock lock(m_mutex);
    std::size_t total = 0;
    for (const auto& client : m_connections_by_client) {
        total += client.second;
    }
    return total;
}

} // namespace mirror::serve
