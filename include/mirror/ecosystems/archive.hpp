#pragma once

#include "mirror/util/file.hpp"

#include <functional>
#include <optional>

namespace mirror::ecosystems {

/// Returns the first 256 KiB of the first member whose name `is_wanted`, in a tar or zip archive. Returns
/// nothing if there is no such member, or if the content is not an archive.
std::optional<std::string> read_member(const util::FileSlice& content,
                                       const std::function<bool(std::string_view)>& is_wanted);

} // namespace mirror::ecosystems
