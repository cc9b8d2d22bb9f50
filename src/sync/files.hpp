#pragma once

#include "context.hpp"

namespace mirror::sync {

/// How to download a file whose server first has to be asked.
struct Located {
    fetch::Request request;
    /// Asking took credentials.
    bool credentials;
};

/// A place to get a file from, to which no rewrite applies any more.
struct Source {
    util::Url url;
    /// If not set, `url` is what to download.
    std::function<Located()> locate{};
};

struct WantedFile : manifest::FileEntry {
    explicit WantedFile(manifest::FileEntry entry) : FileEntry(std::move(entry)) {}

    /// Set where an index page named the file.
    std::optional<pypi::Distribution> package;
    /// Finding the file took credentials.
    bool credentials = false;
    /// Where to download it from, in the place of `urls`. With a `path`, where another program got that file.
    std::vector<Source> sources;
    /// What to call it, if its URL would say little.
    std::string label;

    std::string name() const;
};

/// Gets the files in parallel, from the store where it holds them under their pins, and adds them to the
/// insertion.
std::vector<snapshot::File> pack_files(Context& context, const std::vector<WantedFile>& wanted);

/// Drops files that say nothing new. Throws if one URL would have two contents.
void remove_repeats(std::vector<snapshot::File>& files);

} // namespace mirror::sync
