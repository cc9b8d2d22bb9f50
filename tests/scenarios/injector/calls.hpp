#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>

#include <string>
#include <vector>

namespace injector {

/// A file-system call that a process is about to make.
struct Call {
    /// What it does, such as "create" or "rename", whichever system call does it.
    std::string verb;
    bool changes = false;
    std::string path;
    /// The new name, for a rename or a link.
    std::string target;
    /// Whether `path` was there before the call.
    bool existed = false;
};

/// A seccomp program that stops at each file-system call.
std::vector<sock_filter> call_filter();

/// Reads the arguments of a call that `call_filter` has stopped.
Call describe(const seccomp_notif& stopped);

} // namespace injector
