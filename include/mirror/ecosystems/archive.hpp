#pragma once

#include "mirror/util/file.hpp"

#include <functional>
#include <optional>

namespace mirror::ecosystems {

/// The first 256 KiB of the first member of a tar or zip archive whose name `is_wanted`. Nothing if there is
/// no such member, or the content is no archive.
std::optional<std::string> read_member(const util::FileSlice& content,
                                       const std::function<bool(std::string_view)>& is_wanted);

} // namespace mirror::ecosystems
