#pragma once

#include <string>
#include <string_view>

namespace mirror::util {

/// A text file as editors save it, as UTF-8 with "\n" line breaks and no byte order mark.
/// UTF-16 is known by its byte order mark.
std::string decode_text(std::string_view bytes);

} // namespace mirror::util
