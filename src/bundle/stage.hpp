#pragma once

#include "mirror/bundle/reader.hpp"
#include "mirror/store/blobs.hpp"
#include "mirror/store/insertion.hpp"

// What importing and unpacking share: getting bundles' content into an insertion.

namespace mirror::bundle {

/// A shell's FILE.* names a split bundle many times, and it is read once.
std::vector<Reader> open_all(const util::Strings& paths, const Trust& trust);

/// Stages each delta after its base, in whatever order they were named.
void stage_all(store::Insertion& insertion, store::Store& store, std::vector<Reader*> pending,
               util::Progress& progress);

} // namespace mirror::bundle
