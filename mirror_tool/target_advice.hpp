#pragma once

#include "mirror/util/text.hpp"

namespace mirror::tool {

/// What to type instead of `target`, one of `targets`, which is no file but may be the name of a package, a
/// model or an image. Empty if it looks like none of those.
std::string advice_for_target(const std::string& target, const util::Strings& targets);

} // namespace mirror::tool
