#pragma once

#include "mirror/client/env/setup.hpp"
#include "mirror/util/environment.hpp"

namespace mirror::env {

/// Writes the setup's files, its wrappers and Java's trust store into `folder`. With a login, only the
/// user can read them.
void write_files(const Setup& setup, const util::Path& folder, const util::Environment& environment);

struct UserFolder {
    util::Path path;
    /// It is a temporary folder that has just been made, which other machines do not see.
    bool is_new_temporary = false;
};

/// Calls `write_files` for a folder of the user's own: in their cache folder, or else a temporary one whose
/// name no other user can foresee.
UserFolder write_user_files(const Setup& setup, const util::Environment& environment);

/// Writes only the trusted roots, as PEM and as Java's trust store.
void write_trust(const Setup& setup, const util::Path& folder);

} // namespace mirror::env
