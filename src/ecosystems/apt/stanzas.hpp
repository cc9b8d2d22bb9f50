#pragma once

#include "mirror/util/text.hpp"

#include <map>

namespace mirror::ecosystems::apt {

/// A paragraph of a deb822 file. Its keys are in lower case.
using Stanza = std::map<std::string, std::string>;

std::vector<Stanza> parse_stanzas(std::string_view text);

} // namespace mirror::ecosystems::apt
