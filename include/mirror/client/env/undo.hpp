#pragma once

#include "mirror/client/env/setup.hpp"

// A shell's first set-up lists in MIRROR_UNDO the variables that any set-up may change, and keeps each value
// in MIRROR_WAS_NAME. Undoing needs nothing else.

namespace mirror::env {

/// In the folder, so that a client can undo without this program.
constexpr std::string_view k_undo_name = "undo.sh";

/// The variables that hold the text which a set-up last appended to NAME start with this.
constexpr std::string_view k_added_prefix = "MIRROR_ADDED_";

/// The scripts of one shell.
struct UndoScripts {
    /// Runs before a set-up. It also takes an earlier set-up's wrappers off PATH.
    std::string save;
    std::string undo;
};

UndoScripts sh_undo(const Setup& setup = {});
UndoScripts fish_undo(const Setup& setup = {});
UndoScripts powershell_undo(const Setup& setup = {});
UndoScripts cmd_undo(const Setup& setup = {});

} // namespace mirror::env
