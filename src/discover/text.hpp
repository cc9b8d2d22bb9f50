#pragma once

#include "mirror/util/text.hpp"

// What only running the code could tell stands in a string as a hole, which survives being joined to others.

namespace mirror::discover {

std::string hole(std::string_view name);
/// For a parameter of a function that is read without a caller. Its callers are reported in its place.
std::string parameter_hole(std::string_view name);
/// For something worked out from `source`: a parameter's hole if that starts with one.
std::string derived_hole(std::string_view source, std::string_view name);

bool is_known(std::string_view text);
bool starts_with_hole(std::string_view text);
bool starts_with_parameter(std::string_view text);

/// The text with each hole as <name>.
std::string shown(std::string_view text);
/// True if filling the holes of `text` could give `known`.
bool could_be(std::string_view text, const std::string& known);

bool looks_like_url(std::string_view text);
/// The algorithm whose digests look like `text`; empty if there is none.
std::string algorithm_of(std::string_view text);

} // namespace mirror::discover
