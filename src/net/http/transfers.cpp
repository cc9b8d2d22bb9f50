#include "mirror/net/http/transfers.hpp"

namespace mirror::http {

Transfers::Listing::Listing(Transfers& transfers, Progress description,
                            const std::atomic<std::uint64_t>& moved)
    : m_transfers(transfers), m_description(std::move(description)), m_moved(moved) {
    const std::scoped_lock lock(transfers.m_mutex);
    m_place = transfers.m_listings.insert(transfers.m_listings.end(), this);
}

Transfers::Listing::~Listing() {
    const std::scoped_lock lock(m_transfers.m_mutex);
    m_transfers.m_moved_by_ended += m_moved;
    m_transfers.m_listings.erase(m_place);
}

std::vector<Transfers::Progress> Transfers::oldest(std::size_t most) const {
    const std::scoped_lock lock(m_mutex);
    std::vector<Progress> list;
    for (auto listing = m_listings.begin(); listing != m_listings.end() && list.size() < most; ++listing) {
        list.push_back((*listing)->m_description);
        list.back().moved = (*listing)->m_moved;
    }
    return list;
}

std::size_t Transfers::count() const {
    const std::scoped_lock lock(m_mutex);
    return m_listings.size();
}

std::uint64_t Transfers::total_moved() const {
    const std::scoped_lock lock(m_mutex);
    auto total = m_moved_by_ended;
    for (const auto* listing : m_listings) {
        total += listing->m_moved;
    }
    return total;
}

} // namespace mirror::http
