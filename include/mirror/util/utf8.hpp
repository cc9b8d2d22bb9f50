#pragma once

#include <string>
#include <string_view>

namespace mirror::util {

/// Puts U+FFFD in the place of each byte that is not part of a character. JSON and TOML allow no such byte.
std::string as_valid_utf8(std::string_view bytes);

} // namespace mirror::util
