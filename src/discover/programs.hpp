#pragma once

#include "findings.hpp"

// What the command lines of wget, curl and git download.

namespace mirror::discover {

struct Download {
    std::string url;
    /// The name of the file that it is saved as.
    std::string saved_as;
};

struct Clone {
    std::string url;
    std::string ref;
    std::string folder;
    bool submodules = false;
};

/// Drops what only stands before the real program: sudo, env, assignments and the like.
util::Strings without_launchers(util::Strings words);

/// These take a program and its arguments, and find nothing for any other program.
std::vector<Download> downloads_in(const util::Strings& words);
std::optional<Clone> clone_in(const util::Strings& words);

/// Adds what one command line downloads.
void add_command_line(Findings& findings, const Site& site, const util::Strings& line);

} // namespace mirror::discover
