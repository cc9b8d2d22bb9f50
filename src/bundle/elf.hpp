#pragma once

#include "mirror/util/file.hpp"

namespace mirror::bundle {

/// Why the file is not a static program for that ELF machine, such as "is linked dynamically".
std::optional<std::string> static_program_fault(const util::File& file, std::uint16_t machine);

} // namespace mirror::bundle
