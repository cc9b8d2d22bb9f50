#pragma once

#include "scanning.hpp"

namespace mirror::scan {

/// True for the files in which Bazel declares its downloads.
bool is_starlark(std::string_view path);

/// Reads Python and Starlark, which is a dialect of it.
void read_python(Scanning& scanning, const util::Strings& paths);

} // namespace mirror::scan
