#pragma once

#include "mirror/bundle/reader.hpp"
#include "mirror/git/repository.hpp"

namespace mirror::bundle {

using OnRepository = std::function<void(git::Repository&, const model::Repository&)>;

/// If a part is missing or cut short, the Error also lists the damage in the others.
Reader open_to_verify(const util::Path& path, const Trust& trust, util::Progress& progress);

/// Makes an import's checks without a store. For a delta's thin packs, it checks only the SHA-256. The Error
/// lists every URL that is damaged. `on_repository` gets each repository that needs no base, once it is
/// checked.
void verify(Reader& reader, util::Progress& progress, const OnRepository& on_repository = {});

} // namespace mirror::bundle
