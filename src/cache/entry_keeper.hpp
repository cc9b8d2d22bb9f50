#pragma once

#include "context.hpp"
#include "mirror/transfer/download.hpp"

namespace mirror::cache {

/// Commits a download as that variant of the URL.
std::unique_ptr<transfer::Keeper> make_entry_keeper(Context& context, const util::Url& url,
                                                    const std::string& variant);

} // namespace mirror::cache
