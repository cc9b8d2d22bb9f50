#pragma once

#include "mirror/util/error.hpp"
#include "mirror/util/file.hpp"

namespace mirror::util {

/// "WHAT is larger than the limit of SIZE".
Error too_large(std::string_view what, std::uint64_t limit, std::string remedy = {});

/// Reads a whole file or pipe that the user named. Throws `too_large` if it exceeds `limit`.
std::string read_file_within(const Path& path, std::uint64_t limit, const std::string& remedy);

} // namespace mirror::util
