#pragma once

#include <string>
#include <string_view>

namespace mirror::util {

/// Converts UTF-8, or UTF-16 with a byte order mark, to UTF-8 with "\n" line breaks and no such mark.
std::string decode_text(std::string_view bytes);

} // namespace mirror::util
