#pragma once

#include "mirror/ecosystems/lock_file.hpp"

namespace mirror::ecosystems::conda {

// Each is a LockFormat's `resolve`.
std::vector<PinnedFile> resolve_environment_file(const LockFile& lock, PackContext& context);
/// For what `conda list` writes with --explicit or --export.
std::vector<PinnedFile> resolve_package_list(const LockFile& lock, PackContext& context);
std::vector<PinnedFile> resolve_pixi_lock(const LockFile& lock, PackContext& context);
std::vector<PinnedFile> resolve_conda_lock(const LockFile& lock, PackContext& context);

bool is_package_list(std::string_view text);

/// The entry's platforms among the `subdirs` that a lock has. If the entry names none, that is this
/// machine's, or the lock's only one. Throws if there is none.
util::Strings locked_platforms(const LockFile& lock, const util::Strings& subdirs, PackContext& context);

} // namespace mirror::ecosystems::conda
