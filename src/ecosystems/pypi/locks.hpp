#pragma once

#include "mirror/ecosystems/pypi/resolver.hpp"

namespace mirror::ecosystems::pypi {

// Each is a LockFormat's `resolve`.
std::vector<PinnedFile> resolve_uv_lock(const LockFile& lock, PackContext& context);
std::vector<PinnedFile> resolve_pylock(const LockFile& lock, PackContext& context);
std::vector<PinnedFile> resolve_poetry_lock(const LockFile& lock, PackContext& context);
std::vector<PinnedFile> resolve_requirements_file(const LockFile& lock, PackContext& context);
/// For a pyproject.toml or a setup.py.
std::vector<PinnedFile> resolve_project(const LockFile& lock, PackContext& context);

/// The Pythons that the entry names, or else the one in the project's .python-version, if the target has it.
util::Strings pythons_of(const LockFile& lock, PackContext& context);

/// Those of the targets on which the marker can hold. An error in it is about `where`.
Targets targets_with(Targets targets, std::string_view marker, const std::string& where);

/// The location of a commit, as a requirement would give it.
std::string git_location(std::string_view url, const std::string& commit, const std::string& subdirectory);
/// The same for an archive.
std::string archive_location(const std::string& url, const util::Digests& pins,
                             const std::string& subdirectory);

} // namespace mirror::ecosystems::pypi
