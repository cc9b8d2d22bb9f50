#pragma once

#include "mirror/model/miss.hpp"
#include "mirror/store/store.hpp"

namespace mirror::store {

/// The latest 10,000 misses. They have a database of their own, so that writing them holds up no look-up.
/// Those that an older mirror wrote to the index are listed too. Nothing is added in a read-only store.
class MissList {
public:
    static constexpr std::int64_t k_capacity = 10'000;

    explicit MissList(Store& store) : m_store(store) {}

    void add(const std::vector<model::Miss>& misses);
    /// The misses that neither the named snapshots nor the cache can answer yet, the latest last.
    std::vector<model::Miss> unanswered() const;
    /// Removes those that these mounted bundles answer, since no later look at the store could tell.
    void forget_answered_by(const Scope& bundles);
    void clear();

private:
    std::vector<model::Miss> all() const;

    Store& m_store;
};

/// Adds up those that are the same, and returns as many of the latest as a list holds, the latest last.
std::vector<model::Miss> latest_misses(std::vector<model::Miss> misses);

} // namespace mirror::store
