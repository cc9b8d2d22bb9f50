#pragma once

#include "mirror/snapshot/snapshot.hpp"
#include "mirror/util/json.hpp"

// What several commands say of a snapshot.

namespace mirror::tool {

/// "2 repositories, 5 files, 7 Python packages"
std::string describe_contents(const snapshot::Snapshot& snapshot);

/// Its name, description and date, and how much it holds.
util::json::object overview_json(const snapshot::Snapshot& snapshot);

/// Warns of what was fetched with credentials.
void warn_of_credentials(const snapshot::Snapshot& snapshot);

/// Where `-o OUTPUT` puts a snapshot's bundle: there, or as NAME.mirror if that is a folder or not given.
util::Path bundle_path(const std::string& output, const std::string& name);

/// Reports a bundle that was just written, ending with the command to type on the far side.
void report_bundle(const snapshot::Snapshot& snapshot, const util::Path& bundle, std::uint64_t size,
                   bool as_json);

} // namespace mirror::tool
