#pragma once

#include "mirror/util/text.hpp"

// What only running the code could tell stands in a string as a hole, which survives being joined to others.

namespace mirror::scan {

std::string hole(std::string_view name);
/// For a parameter of a function that is read without a caller. Its callers are reported in its place.
std::string parameter_hole(std::string_view name);
/// For something worked out from `source`: a parameter's hole if that starts with one.
std::string derived_hole(std::string_view source, std::string_view name);
/// For a value that had too many alternatives to follow. Unlike other holes, it hides what the source does
/// say.
std::string overflow_hole(std::string_view name);

/// True if that many copies of `piece` would be far too long to keep, and so must not be put together.
bool is_too_much(std::size_t copies, std::string_view piece);
/// These give a hole where that is so.
std::string join_or_hole(const util::Strings& parts, std::string_view separator);
std::string replace_or_hole(std::string_view text, std::string_view from, std::string_view to);

bool is_known(std::string_view text);
bool starts_with_hole(std::string_view text);
bool starts_with_parameter(std::string_view text);
bool has_overflow(std::string_view text);
/// The hole that the text starts with; empty if there is none.
std::string_view leading_hole(std::string_view text);

/// What follows the last hole; all of the text if it has none.
std::string_view after_last_hole(std::string_view text);
/// The text with each hole as <name>.
std::string shown(std::string_view text);
/// True if filling the holes of `text` could give `known`.
bool could_be(std::string_view text, const std::string& known);

} // namespace mirror::scan
