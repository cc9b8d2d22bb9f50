#pragma once

#include "mirror/address/repository_url.hpp"
#include "mirror/store/store.hpp"

namespace mirror::store {

/// A request that the store could not answer.
struct Miss {
    static constexpr const char* k_file = "file";
    static constexpr const char* k_repository = "repository";
    static constexpr const char* k_commit = "commit";
    static constexpr const char* k_ref = "ref";
    static constexpr const char* k_package = "package";
    /// Longer text is cut to this.
    static constexpr std::size_t k_longest_text = 4096;

    std::string kind;
    /// Redacted.
    std::string url;
    /// The id of a commit, or the name of a branch, a tag or a Python package.
    std::string detail{};
    std::int64_t count = 1;
    /// Who asked last, and when.
    std::string client{};
    std::string last_seen{};
    /// What a package was wanted for, as manifests write it, where the client said so.
    std::string python{};
    std::string platform{};
    /// A package was asked of the daemon's own /simple/, which stands for no index in particular.
    bool own_index = false;
    /// What a plain clone gets, where the miss is of a part of a held repository. It is not stored.
    std::string head{};

    /// The URL, with the commit, ref or package where there is one.
    std::string describe() const;
    /// The repository that is missed, or whose commit, ref or LFS object is.
    std::optional<address::RepositoryUrl> repository() const;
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
    Store& m_store;
    Database m_database;
};

} // namespace mirror::store
