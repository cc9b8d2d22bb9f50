#pragma once

#include "mirror_tool/command.hpp"

// Each script has all that the catalog says. Only for snapshots' names does it ask the program.
namespace mirror::tool {

std::string bash_completions(const Catalog& catalog);
std::string fish_completions(const Catalog& catalog);
std::string zsh_completions(const Catalog& catalog);

} // namespace mirror::tool
