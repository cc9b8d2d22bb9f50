#pragma once

#include "mirror/util/text.hpp"

namespace mirror::util {

/// The candidate that is the fewest edits away from `word`; empty if there are none.
std::string nearest(std::string_view word, const Strings& candidates);

/// `; did you mean "pack"?`, to end a message with. It suggests up to three candidates, where `word` is a
/// typo of one, a prefix of one, or one with ".mirror" added. Otherwise it is empty.
std::string did_you_mean(std::string_view word, const Strings& candidates);

} // namespace mirror::util
