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
/// The same for many commits, with a few processes in all. A commit that has none may be left out.
std::map<std::string, std::vector<Submodule>> submodules_at(const Repository& repository,
                                                            const util::Strings& commits);

constexpr std::string_view k_lfs_type = "application/vnd.git-lfs+json";

/// A file that Git LFS keeps outside the repository.
struct LfsPointer {
    std::string path;
    std::string oid; ///< The SHA-256 of the content.
    std::uint64_t size;
};

/// Checks only the top .gitattributes, which is the one that `git lfs track` writes.
bool uses_lfs(const Repository& repository, const std::string& commit);

std::vector<LfsPointer> lfs_pointers_at(const Repository& repository, const std::string& commit);

/// The server that the commit's .lfsconfig gives a plain clone; empty if none. It is not to be trusted.
std::string configured_lfs_url(const Repository& repository, const std::string& commit);

/// The text of the $Format:...$ placeholders that `git archive` may fill in, run together.
std::string export_formats(const Repository& repository, const std::string& commit);

} // namespace mirror::git
