#pragma once

#include "mirror/util/file.hpp"

namespace mirror::tls {

/// What is wrong with an authority's files, including damage that would show only in a client's handshake.
/// Throws if one is there but cannot be read.
std::optional<std::string> authority_damage(const util::Path& certificate_file, const util::Path& key_file);

} // namespace mirror::tls
