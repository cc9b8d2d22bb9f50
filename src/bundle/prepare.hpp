#pragma once

#include "mirror/bundle/export.hpp"

namespace mirror::bundle {

/// A member whose bytes are ready in a file. The index comes first, so all must be before any is written.
struct Prepared {
    Member member;
    /// In the scratch folder.
    util::Path file;
    std::string url;
    /// Set instead of `file` where the stored content goes in as it is.
    const model::File* stored = nullptr;
};

/// Packs the repositories and compresses the files, under `scratch`. Returns them by digest. Notes in the
/// index each repository's pack, and what is left out.
std::map<std::string, Prepared> prepare_members(Index& index, store::ContentSource& content,
                                                const Inventory& since, const util::Path& scratch);

} // namespace mirror::bundle
