#pragma once

#include "context.hpp"
#include "mirror/serve/fill_download.hpp"

namespace mirror::cache {

/// Commits a download as that variant of the URL.
std::unique_ptr<serve::DownloadSink> make_entry_sink(Context& context, const util::Url& url,
                                                     const std::string& variant);

} // namespace mirror::cache
