#pragma once

#include "findings.hpp"

namespace mirror::discover::cmake {

/// True for the commands of CMake and CPM that download. Their definitions are never followed.
bool is_download_command(std::string_view name);

/// Adds what a command downloads, going by its keywords. Any command may be a wrapper that takes those of
/// ExternalProject.
void add_downloads(Findings& findings, const Site& site, std::string_view command,
                   const util::Strings& words);

} // namespace mirror::discover::cmake
