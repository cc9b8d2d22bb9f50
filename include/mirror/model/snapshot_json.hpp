#pragma once

#include "mirror/model/package.hpp"
#include "mirror/model/snapshot.hpp"
#include "mirror/util/json.hpp"

#include <optional>

// The JSON form of a snapshot, which docs/formats.md specifies. Bundles and the store's index both use it.
// Reading checks every value that could become a path, a ref or an argument to git.

namespace mirror::model {

util::json::object to_json(const File& file);
util::json::object to_json(const Repository& repository);
/// The snapshot without its files and repositories.
util::json::object summary_json(const Snapshot& snapshot);

File read_file(const util::JsonFields& fields);
Repository read_repository(const util::JsonFields& fields);
Snapshot read_snapshot(const util::JsonFields& fields);

/// The ecosystem that is assumed where a package or a miss names none. The first formats knew no other.
constexpr const char* k_first_ecosystem = "pypi";

/// Adds the key "package" to `object`. A Python package gets the older key "python", for compatibility.
void write_package(util::json::object& object, const Package& package);
/// Returns nothing if there is neither key. Throws if the file name could be taken for a path.
std::optional<Package> read_package(const util::JsonFields& fields);

} // namespace mirror::model
