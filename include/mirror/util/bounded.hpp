#pragma once

#include "mirror/util/error.hpp"
#include "mirror/util/file.hpp"

namespace mirror::util {

/// "WHAT is larger than the limit of SIZE".
Error too_large(std::string_view what, std::uint64_t limit, std::string remedy = {});

/// The whole of a file or a pipe that people name. Beyond `limit` it throws `too_large` with `remedy`.
std::string read_file_within(const Path& path, std::uint64_t limit, const std::string& remedy);

} // namespace mirror::util
