#pragma once

#include "mirror/net/fetch/client.hpp"
#include "mirror/util/digest.hpp"
#include "mirror/util/retry.hpp"

namespace mirror::fetch {

struct Downloaded {
    /// Content-Type, Content-Encoding, Content-Disposition and Last-Modified, where upstream gave them.
    std::map<std::string, std::string> headers;
    /// The name at the end of the URL that the redirects led to.
    std::string filename{};
    bool secure = true;
    bool credentials = false;
    /// Some of the bytes came from an earlier response.
    bool resumed = false;
};

struct Download {
    Request request;
    /// Where the bytes go. What an earlier run left there is continued.
    util::Path file;
    /// Checksums that the caller will hold the bytes to. With any, a download may be resumed even where the
    /// server gives no way to tell that the file is still the same.
    util::Digests pins;
    /// Gets the bytes so far, and the total or 0.
    std::function<void(std::uint64_t, std::uint64_t)> on_progress;
};

/// Fetches a whole file, resuming after each break.
Downloaded download(Client& client, util::Retrier& retrier, const Download& download);

/// Deletes a download, so that the next one starts afresh.
void discard_download(const util::Path& file);

} // namespace mirror::fetch
