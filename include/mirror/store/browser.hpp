#pragma once

#include "mirror/store/store.hpp"

namespace mirror::store {

/// Pages through snapshots of any size, for one thread at a time. It has its own connection and reads rows in
/// batches, so it blocks neither look-ups nor imports.
class Browser {
public:
    Browser(Store& store, Scope scope);

    /// The snapshots in scope, without their files and repositories, in the order of their import. Mounted
    /// ones come last.
    std::vector<Held<model::Snapshot>> summaries();

    struct Selection {
        std::int64_t snapshot;
        /// Only rows with a greater id. Ids rise from each snapshot to the next.
        std::int64_t after = 0;
        /// Lower-case search words. A row must contain all of them, in any of its fields.
        util::Strings words{};

        /// True if the text has every word, in any case, escaped or not.
        bool is_met_by(std::string_view text) const;
    };
    /// Gets a row's id and its content, and returns false to stop.
    template <typename T>
    using Visit = std::function<bool(std::int64_t, const T&)>;

    void for_each(const Selection& selection, const Visit<model::File>& visit);
    void for_each(const Selection& selection, const Visit<model::Repository>& visit);

private:
    Database m_database;
    Scope m_scope;
    Index::Mounted m_mounted;
};

} // namespace mirror::store
