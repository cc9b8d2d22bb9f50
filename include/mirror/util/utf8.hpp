#pragma once

#include <string>
#include <string_view>

namespace mirror::util {

/// Replaces each invalid byte with U+FFFD. JSON and TOML allow no such byte.
std::string as_valid_utf8(std::string_view bytes);

/// True if the text has a C0 or C1 control, or DEL.
bool has_control_character(std::string_view bytes);

/// Escapes control characters, so that untrusted text cannot control a terminal or forge a log line.
std::string printable(std::string_view text);
/// As `printable`, but keeps line breaks.
std::string printable_lines(std::string_view text);

/// As `printable_lines`, but indents the later lines so that none looks like a separate message.
std::string printable_message(std::string_view text);

/// As `printable`, for serialised JSON. The result is valid UTF-8, and uses JSON's escapes.
std::string printable_json(std::string_view json);

/// Converts UTF-8, or UTF-16 with a byte order mark, to UTF-8 with "\n" line breaks and no such mark.
std::string decode_text(std::string_view bytes);

} // namespace mirror::util
