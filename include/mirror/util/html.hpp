#pragma once

#include <string>
#include <string_view>

namespace mirror::util {

/// For use between tags, or in a quoted attribute.
std::string escape_html(std::string_view text);
/// Decodes what `escape_html` writes, and numeric references to ASCII. Any other entity stays as it is.
std::string unescape_html(std::string_view text);

} // namespace mirror::util
