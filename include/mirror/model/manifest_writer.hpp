#pragma once

#include "mirror/model/manifest.hpp"

namespace mirror::model {

/// The name and the entries, as TOML that `parse_manifest` reads back. A comment above each entry gives its
/// `where`. Keys that only a person would set, such as `group` and `skip`, are not written.
std::string to_toml(const Manifest& manifest);

/// `text` as a TOML comment of one line; empty if `text` is.
std::string as_comment(std::string text);

/// "KEY = VALUE" and a line break; nothing if the value is empty.
std::string toml_line(std::string_view key, const std::string& text);
std::string toml_line(std::string_view key, util::Strings texts);

} // namespace mirror::model
