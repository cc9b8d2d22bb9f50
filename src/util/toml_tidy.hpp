#pragma once

#include <string>
#include <string_view>

namespace mirror::util {

/// Takes out of TOML what pasting and editors add between its values: comments, which may be in any encoding,
/// the spaces of web pages and input methods, and Markdown's fences. Strings and line numbers stay as they
/// are. Throws for a key so deep that the parser would exhaust the stack.
std::string tidied(std::string_view text, const std::string& file);

/// As `trim`, for those other spaces too.
std::string trimmed(std::string_view value);

} // namespace mirror::util
