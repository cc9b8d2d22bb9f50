#pragma once

#include "mirror/store/layout.hpp"

namespace mirror::daemon {

/// The folder of the store's certificate authority, which is made on first use.
util::Path authority_folder(const store::Layout& layout);

} // namespace mirror::daemon
