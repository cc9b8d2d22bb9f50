#pragma once

#include "mirror/git/repository.hpp"

#include <stop_token>

namespace mirror::git {

/// Sets the refs and the shallow boundary to those of `contents`, and deletes what a killed git left. The
/// refs on disk cannot be trusted: git does not sync them, and moves them before `contents` is recorded.
void reset_to(Repository& repository, const Contents& contents);

/// Replaces the packs with one of all that `contents` reaches. Unlike `git gc`, it makes the new pack durable
/// before it deletes the old.
void repack(Repository& repository, const Contents& contents, const std::stop_token& stop);

} // namespace mirror::git
