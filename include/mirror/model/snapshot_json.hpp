#pragma once

#include "mirror/model/snapshot.hpp"
#include "mirror/util/json.hpp"

// The JSON form of a snapshot, which docs/formats.md specifies. Bundles and the store's index both use it.
// Reading checks every value that could become a path, a ref or an argument to git.

namespace mirror::model {

util::json::object to_json(const File& file);
util::json::object to_json(const Repository& repository);
util::json::object to_json(const Snapshot& snapshot);
/// The snapshot without its files and repositories.
util::json::object summary_json(const Snapshot& snapshot);

File read_file(const util::JsonFields& fields);
Repository read_repository(const util::JsonFields& fields);
Snapshot read_snapshot(const util::JsonFields& fields);

} // namespace mirror::model
