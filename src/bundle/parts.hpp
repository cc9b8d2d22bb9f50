#pragma once

#include "mirror/bundle/reader.hpp"
#include "mirror/util/digest.hpp"
#include "mirror/util/error.hpp"
#include "mirror/util/progress.hpp"

#include <vector>

// A split bundle is stored as FILE.001, FILE.002, ... and FILE.sha256. `whole` always means FILE.

namespace mirror::bundle {

/// FILE, if `path` is FILE, FILE.sha256 or any part of a split bundle.
std::optional<util::Path> split_bundle_at(const util::Path& path);

/// True for a regular file whose first bytes are those of a bundle.
bool starts_as_bundle(const util::Path& path);

/// The paths, with each split bundle only once, though a shell's FILE.* names all its parts.
util::Strings distinct_bundles(const util::Strings& paths);

/// A file of a bundle, and how many of the tar's bytes it should have.
struct PartFile {
    util::Path path;
    std::uint64_t size;
};

/// The one file, or the parts up to the last that is there. A part that is missing or cut short is given the
/// size of the others, unless the parts add up to `tar_size` as they are. Empty for a pipe.
std::vector<PartFile> files_of(const util::Path& path, std::uint64_t tar_size);

/// SHA-256s by part number.
using Sums = std::map<std::size_t, std::string>;

/// The bytes of a bundle, from one file or from its parts in turn. Each part is checked as it ends.
class Input {
public:
    /// For Parts::all, throws if FILE.sha256 lists a part that is not there. Otherwise that file is ignored.
    Input(const util::Path& path, Parts parts);

    /// The file, or the first part.
    const util::Path& path() const { return m_path; }

    /// Returns 0 at the end. One read never spans two parts.
    std::size_t read(std::span<char> buffer);
    /// Throws, naming a part, unless the parts have room for a tar of this size.
    void expect(std::uint64_t size);
    /// Reads and checks the rest of the parts, if FILE.sha256 lists them.
    void check_rest(util::Progress& progress);

    /// Adds to `error`, which occurred somewhere after `offset`, the parts that may have caused it.
    util::Error locate(const util::Error& error, std::uint64_t offset);

private:
    bool is_split() const { return !m_sizes.empty(); }
    std::string name_of(std::size_t number) const;
    util::Error part_error(const std::string& message);
    bool finish_part();
    util::Error mismatch();

    util::Path m_path;
    util::Path m_whole;
    Sums m_sums;
    /// The sizes of the parts, up to the first one that is missing.
    std::vector<std::uint64_t> m_sizes;
    bool m_has_gap = false;
    std::size_t m_number = 1;
    util::File m_file;
    std::optional<util::Hasher> m_hasher;
    bool m_ended = false;
    bool m_is_located = false;
};

} // namespace mirror::bundle
