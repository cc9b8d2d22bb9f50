#pragma once

#include <string>
#include <string_view>

namespace mirror::util {

/// Puts U+FFFD in the place of each byte that is not part of a character. JSON and TOML allow no such byte.
std::string as_valid_utf8(std::string_view bytes);

/// True if the text has a C0 or C1 control, or DEL.
bool has_control_character(std::string_view bytes);

/// Escapes control characters, so that other people's text cannot steer a terminal or forge a log line.
std::string printable(std::string_view text);
/// As `printable`, but keeps line breaks.
std::string printable_lines(std::string_view text);

/// As `printable_lines`, with every line but the first indented, so that none can pass for a message of its
/// own.
std::string printable_message(std::string_view text);

/// Serialised JSON, as valid UTF-8 and with all that `printable` escapes written as JSON escapes it.
std::string printable_json(std::string_view json);

} // namespace mirror::util
