#pragma once

#include "context.hpp"
#include "mirror/git/repository.hpp"
#include "mirror/model/manifest.hpp"

namespace mirror::pack {

/// One repository at one commit, as a recursive clone of an entry would have it.
struct Checkout {
    const model::GitEntry* entry;
    /// The commit of the entry's own repository that this belongs to.
    std::string root;
    /// Relative to the top of the entry's work tree.
    std::string path;
    std::vector<address::RepositoryUrl> urls;
    const git::Repository* repository;
    std::string commit;
};

/// Reads checkouts, which are valid only during the call, and returns further entries to fetch.
using Discover = std::function<std::vector<model::GitEntry>(const std::vector<Checkout>&)>;

/// Fetches the entries with their submodules, and then those that `discover` returns. Adds all of them to the
/// insertion.
std::vector<model::Repository>
pack_repositories(Context& context, const std::vector<model::GitEntry>& entries, const Discover& discover);

} // namespace mirror::pack
