#pragma once

#include "mirror/store/store.hpp"

namespace mirror::store {

/// A request that the store could not answer.
struct Miss {
    static constexpr const char* k_file = "file";
    static constexpr const char* k_repository = "repository";
    static constexpr const char* k_commit = "commit";
    static constexpr const char* k_package = "package";

    std::string kind;
    /// Redacted.
    std::string url;
    /// The id of a commit, or the name of a Python package.
    std::string detail{};
    std::int64_t count = 1;
    /// Who asked last, and when.
    std::string client{};
    std::string last_seen{};

    /// The URL, with the commit or package where there is one.
    std::string describe() const;
};

/// The list of misses in a store's index, for one thread at a time. It keeps the latest 10,000.
class MissList {
public:
    static constexpr std::int64_t k_capacity = 10'000;

    explicit MissList(Store& store);

    void add(const std::vector<Miss>& misses);
    /// Those that the named snapshots still cannot answer, the latest last.
    std::vector<Miss> unanswered();
    void clear();

private:
    bool is_answered(const Miss& miss);

    Store& m_store;
    Database m_database;
};

} // namespace mirror::store
