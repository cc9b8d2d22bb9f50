#pragma once

#include "mirror/util/file.hpp"

// Who the program is inside its user namespace, and what it may do there.
namespace mirror::isolate {

/// Gives the process with this folder in /proc the caller's own ids. Root keeps every user and group, so that
/// it can still use their files and become them.
void map_ids(const util::File& process_folder);

/// The capabilities that the program is to have, as a mask: none, or for root those of its present ones that
/// concern files and users. Ask before entering a namespace, which grants them all.
std::uint64_t capabilities_to_keep();

/// Gives up all others, for good.
void keep_capabilities(std::uint64_t kept);

} // namespace mirror::isolate
