#pragma once

#include "mirror/git/repository.hpp"
#include "mirror/model/manifest.hpp"

namespace mirror::pack {

/// One repository at one commit, as a recursive clone of an entry would have it.
struct Checkout {
    const model::GitEntry* entry;
    /// The commit of the entry's own repository that this belongs to.
    std::string root;
    /// From the top of the entry's work tree.
    std::string path;
    std::vector<address::RepositoryUrl> urls;
    const git::Repository* repository;
    std::string commit;
};

} // namespace mirror::pack
