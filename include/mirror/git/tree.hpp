#pragma once

#include "mirror/git/repository.hpp"

namespace mirror::git {

struct TreeEntry {
    std::string mode;
    std::string id;
    std::uint64_t size; ///< 0 for a gitlink.
    std::string path;
};

/// A few small objects can describe billions of paths, by naming one tree many times.
constexpr std::size_t k_most_tree_entries = 2'000'000;

/// Visits every file, symbolic link and gitlink in a commit. Throws beyond `k_most_tree_entries`.
void walk_tree(const Repository& repository, const std::string& commit,
               const std::function<void(const TreeEntry&)>& visit);

struct Submodule {
    std::string path;
    std::string url; ///< As .gitmodules has it, so possibly relative, and not to be trusted.
    std::string commit;
};

/// The submodules that `git submodule update --init` would fetch at `commit`, in the order of their paths.
std::vector<Submodule> submodules_at(const Repository& repository, const std::string& commit);

} // namespace mirror::git
