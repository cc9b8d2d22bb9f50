#pragma once

#include "mirror/util/file.hpp"
#include "mirror/util/text.hpp"

#include <map>
#include <set>
#include <vector>

// A split bundle is stored as FILE.001, FILE.002, ... and FILE.sha256. `whole` always means FILE.

namespace mirror::bundle {

/// With a fourth digit, `cat FILE.*` would join the parts out of order.
constexpr std::size_t k_most_parts = 999;

util::Path part_path(const util::Path& whole, std::size_t number);
util::Path sums_path(const util::Path& whole);
std::set<std::size_t> parts_present(const util::Path& whole);

/// SHA-256s by part number.
using Sums = std::map<std::size_t, std::string>;

/// In the format of sha256sum.
std::string format_sums(const util::Path& whole, const Sums& sums);
/// Uses only the number in each name, so that the files may be renamed. Empty if there is no FILE.sha256, and
/// nothing if a line is garbled.
std::optional<Sums> read_sums(const util::Path& whole);
/// True if FILE.sha256 exists and lists a part.
bool lists_parts(const util::Path& whole);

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

} // namespace mirror::bundle
