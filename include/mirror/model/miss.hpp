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
    /// The id of a commit, or the name of a branch, a tag or a package. "==VERSION" may follow a package's.
    std::string detail{};
    std::int64_t count = 1;
    /// Who asked last, and when.
    std::string client{};
    std::string last_seen{};
    /// Set for a package.
    std::string ecosystem{};
    /// The language version and the platform that a package was wanted for, if the client said. The platform
    /// is spelled as in manifests.
    std::string runtime{};
    std::string platform{};
    /// The package was requested from the daemon's own host, so the URL names no upstream index.
    bool own_index = false;
    /// The commit that a plain clone gets, if the miss is in a held repository. This is not stored.
    std::string head{};

    /// The same for every request that missed the same thing.
    std::string key() const;
    /// The URL, with the commit, ref or package where there is one.
    std::string describe() const;
    /// The missed repository, or the one that the missed commit, ref or LFS object belongs to.
    std::optional<address::RepositoryUrl> repository() const;
};

} // namespace mirror::model
