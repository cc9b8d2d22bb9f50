#pragma once

#include "context.hpp"

namespace mirror::pack {

/// How to download a file whose server first has to be asked.
struct Located {
    upstream::Request request;
    /// Asking took credentials.
    bool credentials;
};

/// A place to get a file from, to which no rewrite applies any more.
struct Source {
    util::Url url;
    /// If not set, `url` is what to download.
    std::function<Located()> locate{};
};

struct WantedFile : model::FileEntry {
    explicit WantedFile(model::FileEntry entry) : FileEntry(std::move(entry)) {}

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

/// Takes the file from the store, where that holds it under its pins, or else gets it and adds it to the
/// insertion.
model::File get_file(Context& context, const WantedFile& wanted);

} // namespace mirror::pack
