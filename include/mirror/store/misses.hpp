#pragma once

#include "mirror/model/miss.hpp"
#include "mirror/store/store.hpp"

namespace mirror::store {

/// The list of misses in a store's index, for one thread at a time. It keeps the latest 10,000. Nothing is
/// added in a read-only store.
class MissList {
public:
    static constexpr std::int64_t k_capacity = 10'000;

    explicit MissList(Store& store);

    void add(const std::vector<model::Miss>& misses);
    /// The misses that neither the named snapshots nor the cache can answer yet, the latest last.
    std::vector<model::Miss> unanswered();
    void clear();

private:
    Store& m_store;
    Database m_database;
};

} // namespace mirror::store
