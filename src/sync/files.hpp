#pragma once

#include "context.hpp"

namespace mirror::sync {

struct WantedFile : manifest::FileEntry {
    explicit WantedFile(manifest::FileEntry entry) : FileEntry(std::move(entry)) {}

    /// Set where an index page named the file.
    std::optional<pypi::Distribution> package;
    /// Finding the file took credentials.
    bool credentials = false;
    /// Set where `path` is not the user's own file, but was downloaded from here by another program.
    std::optional<util::Url> downloaded_from;
};

/// Gets the files in parallel, from the store where it holds them under their pins, and adds them to the
/// insertion.
std::vector<snapshot::File> pack_files(Context& context, const std::vector<WantedFile>& wanted);

/// Drops files that say nothing new. Throws if one URL would have two contents.
void remove_repeats(std::vector<snapshot::File>& files);

} // namespace mirror::sync
