#pragma once

#include "mirror/git/repository.hpp"

namespace mirror::git {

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

/// The lfs.url in the commit's .lfsconfig; empty if there is none. It is not to be trusted.
std::string configured_lfs_url(const Repository& repository, const std::string& commit);

} // namespace mirror::git
