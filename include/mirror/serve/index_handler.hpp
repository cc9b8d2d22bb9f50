#pragma once

#include "mirror/serve/file_handler.hpp"

namespace mirror::serve {

/// Answers as a package index, on any host, from the packages that are held.
class IndexHandler {
public:
    IndexHandler(Holdings holdings, const FileHandler& files)
        : m_holdings(std::move(holdings)), m_files(files) {}

    /// Blocks. A page that would list nothing is a miss. Nothing for a file that is not held, or for a URL
    /// that is no index's.
    std::optional<Reply> answer(const Query& query) const;

private:
    Holdings m_holdings;
    const FileHandler& m_files;
};

} // namespace mirror::serve
