#pragma once

#include "mirror/bundle/reader.hpp"
#include "mirror/git/repository.hpp"

namespace mirror::bundle {

struct Extraction {
    /// Chooses the files to keep, as SHA256 in the folder.
    std::function<bool(const Member&)> wanted{};
    /// The packs that hold a delta's base. Without this, repositories that need one are passed over.
    std::function<std::vector<git::Pack>(const model::Repository&)> base_packs{};
    /// Is given each repository, once it is known to be whole.
    std::function<void(git::Repository&, const model::Repository&)> on_repository{};
};

/// Reads and checks the members, and unpacks the repositories under `folder`.
void extract(Reader& reader, const util::Path& folder, const Extraction& extraction,
             util::Progress& progress);

} // namespace mirror::bundle
