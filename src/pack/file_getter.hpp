#pragma once

#include "context.hpp"

namespace mirror::pack {

/// How to download a file whose server first has to be asked.
struct Located {
    upstream::Request request;
    /// Asking took credentials.
    bool credentials;
};

struct WantedFile : ecosystems::PinnedFile {
    explicit WantedFile(model::FileEntry entry) : PinnedFile{std::move(entry)} {}
    explicit WantedFile(PinnedFile file) : PinnedFile(std::move(file)) {}

    /// If set, the server at each of `sources` has to be asked where the file is.
    std::function<Located(const util::Url& source)> locate;
    /// What to call it, if its URL would say little.
    std::string label;

    std::string name() const;
};

/// Takes the file from the store, where that holds it under its pins, or else gets it and adds it to the
/// insertion.
model::File get_file(Context& context, const WantedFile& wanted);

} // namespace mirror::pack
