#pragma once

#include "mirror/git/repository.hpp"

#include <stop_token>

namespace mirror::git {

/// Makes the refs and the shallow boundary those of `contents`, and deletes the debris of a killed git. Git
/// does not sync refs, and moves them before `contents` is recorded, so those on disk are never relied on.
void reset_to(Repository& repository, const Contents& contents);

/// Replaces the packs with one of all that `contents` reaches. Unlike `git gc`, it makes the new pack durable
/// before it deletes the old.
void repack(Repository& repository, const Contents& contents, const std::stop_token& stop);

} // namespace mirror::git
