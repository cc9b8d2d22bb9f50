#pragma once

#include "mirror/address/repository_url.hpp"

namespace mirror::model {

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
    /// The id of a commit, or the name of a branch, a tag or a package.
    std::string detail{};
    std::int64_t count = 1;
    /// Who asked last, and when.
    std::string client{};
    std::string last_seen{};
    /// Set for a package.
    std::string ecosystem{};
    /// What a package was wanted for, where the client said so: the version of its language, and the platform
    /// as manifests write it.
    std::string runtime{};
    std::string platform{};
    /// A package was asked of the index on the daemon's own host, which stands for no index in particular.
    bool own_index = false;
    /// What a plain clone gets, where the miss is of a part of a held repository. It is not stored.
    std::string head{};

    /// The URL, with the commit, ref or package where there is one.
    std::string describe() const;
    /// The repository that is missed, or whose commit, ref or LFS object is.
    std::optional<address::RepositoryUrl> repository() const;
};

} // namespace mirror::model
