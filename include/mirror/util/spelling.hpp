#pragma once

#include "mirror/util/text.hpp"

namespace mirror::util {

/// The candidate that is the fewest edits away from `word`; empty if there are none.
std::string nearest(std::string_view word, const Strings& candidates);

/// `; did you mean "pack"?`, to end a message with. Empty unless the word is a slip for a candidate, the
/// start of up to three, or one with a bundle's extension.
std::string did_you_mean(std::string_view word, const Strings& candidates);

} // namespace mirror::util
