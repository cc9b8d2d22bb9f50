#pragma once

#include "scanning.hpp"
#include "scope.hpp"
#include "syntax.hpp"

namespace mirror::scan::cmake {

/// True for the commands of CMake and CPM that download. Their definitions are never followed.
bool is_download_command(std::string_view name);

/// False for most commands, which then need not be expanded in every way.
bool may_download(const Command& command, const Scope& scope);

/// Adds what a command downloads, going by its keywords. Any command may be a wrapper that takes those of
/// ExternalProject.
void add_downloads(Scanning& scanning, const Site& site, std::string_view command,
                   const util::Strings& words);

/// False for a call that can only be judged by its positional arguments.
bool has_download_keywords(const util::Strings& words);

} // namespace mirror::scan::cmake
