#pragma once

#include "mirror/util/file.hpp"

#include <map>
#include <set>

// The files of a split bundle: FILE.001, FILE.002, ... and FILE.sha256. `whole` is always FILE.

namespace mirror::bundle {

/// With a fourth digit, `cat FILE.*` would join them out of order.
constexpr std::size_t k_most_parts = 999;

util::Path part_path(const util::Path& whole, std::size_t number);
util::Path sums_path(const util::Path& whole);

/// The numbers of the parts that are there.
std::set<std::size_t> parts_present(const util::Path& whole);

/// FILE, if `path` is FILE, FILE.sha256 or any part of a split bundle.
std::optional<util::Path> split_bundle_at(const util::Path& path);

/// True for a regular file whose first bytes are those of a bundle.
bool starts_as_bundle(const util::Path& path);

/// SHA-256s by the number of the part.
using Sums = std::map<std::size_t, std::string>;

/// As sha256sum writes them.
std::string format_sums(const util::Path& whole, const Sums& sums);
/// Goes by each name's number alone, so that the files may be renamed. Empty if there is no FILE.sha256, and
/// nothing if a line is garbled.
std::optional<Sums> read_sums(const util::Path& whole);
/// True if FILE.sha256 is there, and has a line for a part.
bool lists_parts(const util::Path& whole);

} // namespace mirror::bundle
