#pragma once

#include "context.hpp"
#include "mirror/address/forge.hpp"

namespace mirror::pack {

/// The request that downloads a file, as an LFS server gave it.
struct FileLocation {
    upstream::Request request;
    /// Asking that server took credentials.
    bool credentials;
};

struct WantedFile : ecosystems::PinnedFile {
    explicit WantedFile(model::FileEntry entry) : PinnedFile{std::move(entry)} {}
    explicit WantedFile(PinnedFile file) : PinnedFile(std::move(file)) {}

    /// If set, the server at each of `sources` has to be asked where the file is. Each call gives a new link.
    std::function<FileLocation(const util::Url& source)> locate;

    std::string name() const;
};

/// 0 if the store has the file, or if only its server can say.
std::uint64_t known_size_to_get(Context& context, const WantedFile& wanted);
/// By what a failed pack left of it.
std::uint64_t space_already_taken(Context& context, const WantedFile& wanted);

/// Reuses a stored copy that matches the pins, or else gets the file and adds it to the insertion. `expected`
/// is as for util::Progress::begin.
GotFile get_file(Context& context, const WantedFile& wanted, std::optional<std::uint64_t> expected = {});

/// Recreates a forge's archive from its repository, as the forge made it, and writes it to `file`. Throws
/// unless the result matches the entry's pins.
void rebuild_archive(Context& context, const address::ForgeArchive& archive, const model::FileEntry& wanted,
                     const util::Path& file, model::Provenance& provenance);

} // namespace mirror::pack
