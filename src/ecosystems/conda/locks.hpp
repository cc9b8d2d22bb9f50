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

} // namespace mirror::ecosystems::conda
