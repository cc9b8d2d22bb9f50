#pragma once

#include "syntax.hpp"

namespace mirror::tool {

enum class Request { run, help };

/// Hands each word to the argument that it is for, unless --help is among them. Throws a usage Error for a
/// mistake. `command` is the name to use in it, such as "mirror pack".
Request parse_words(const std::string& command, const Syntax& syntax, const util::Strings& words);

} // namespace mirror::tool
