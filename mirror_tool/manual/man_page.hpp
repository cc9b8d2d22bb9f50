#pragma once

#include "mirror_tool/command.hpp"

namespace mirror::tool {

/// mirror(1), in roff. `date` is YYYY-MM-DD.
std::string man_page(const Catalog& catalog, const std::string& date);

} // namespace mirror::tool
