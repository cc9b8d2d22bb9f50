#pragma once

#include "findings.hpp"

// What the command lines of wget, curl and git download.

namespace mirror::scan {

struct Download {
    std::string url;
    /// Empty for the standard output.
    std::string saved_as;
};

struct Clone {
    std::string url;
    std::string ref;
    std::string folder;
    bool submodules = false;
};

/// Drops what only stands before the real program, such as sudo, and gives a program that is called by its
/// path or through a variable its plain name.
util::Strings plain_command(util::Strings words);

/// These take a plain command that is not empty, and find nothing for any other program.
std::vector<Download> downloads_in(const util::Strings& words);
std::optional<Clone> clone_in(const util::Strings& words);

/// For a function or a program that cannot be followed: adds a URL among its arguments if a checksum, an
/// archive's extension or the callee's name shows that it is downloaded.
void add_unknown_call(Findings& findings, const Site& site, std::string_view callee,
                      const util::Strings& arguments);

} // namespace mirror::scan
