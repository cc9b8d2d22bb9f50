#pragma once

#include "mirror_tool/command.hpp"

namespace mirror::tool {

/// The pieces of "mirror scan FOLDER [FLAG]...". A line may break between them.
util::Strings synopsis(const Listing& listing);

/// The text of `mirror --help`, and of `mirror COMMAND --help`, for standard output.
std::string overview(const Catalog& catalog);
std::string help_for(const Listing& listing);

/// The text of `mirror --version`.
std::string version_text();

} // namespace mirror::tool
