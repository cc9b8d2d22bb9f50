#pragma once

#include <sys/types.h>

#include <list>

// Clearing up from a signal handler: these take no lock and allocate nothing.
namespace mirror::util {

/// Ends the processes and their descendants, by SIGTERM or after a second by SIGKILL, and waits for them.
/// Without /proc, it finds no descendants.
void end_families(const std::list<pid_t>& heads);

/// Removes a file, or a folder with all that it holds, as far as it can. Links are not followed.
void remove_in_handler(const char* path);

} // namespace mirror::util
