#pragma once

#include "description.hpp"
#include "layout.hpp"

#include <exception>

namespace mirror::store {

/// Keeps the descriptions in step with the index.
///
/// A change is first made to the descriptions, then committed to the index, and then settled. After a crash
/// between these, an intact index decides whether it happened. Without one, it counts as done, which is safe
/// because content is in place before the change begins and is deleted only after it has ended.
///
/// All but `is_in_step` need Layout::lock_index.
class Catalog {
public:
    Catalog(const Layout& layout, Database& database) : m_layout(layout), m_database(database) {}

    bool is_in_step();

    /// Makes up for a crash, or for a mirror that kept no descriptions. Throws DamagedDatabase rather than
    /// follow an index that is not intact. If a description cannot be written, that failure is returned, so
    /// that a full disk can still be cleared.
    std::exception_ptr catch_up();

    struct Change {
        std::vector<std::int64_t> added;
        std::vector<std::int64_t> removed;

        static Change between(const Slots& before, const Slots& after);
    };
    /// Inside the transaction that made the change.
    void stage(const Change& change);
    void settle(const Change& change);
    void forget_made_up_losses();

    Description description_of(std::int64_t snapshot) const { return {m_layout.descriptions(), snapshot}; }

private:
    void drop_outdated(const Slots& slots);
    void describe_missing(const Slots& slots);

    const Layout& m_layout;
    Database& m_database;
};

} // namespace mirror::store
