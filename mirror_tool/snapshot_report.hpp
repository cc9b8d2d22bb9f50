#pragma once

#include "mirror/bundle/index.hpp"
#include "mirror/util/json.hpp"

// Descriptions of snapshots and bundles that several commands print.

namespace mirror::tool {

/// Such as "2 repositories, 5 files", and then the packages of each ecosystem.
std::string describe_contents(const model::Snapshot& snapshot);

/// The snapshot's name, description, date and counts.
util::json::object overview_json(const model::Snapshot& snapshot);

void warn_of_credentials(const model::Snapshot& snapshot);

/// A sentence on what a delta leaves out.
std::string describe_delta(const bundle::Index& index);

/// A sentence on the programs that a bundle carries.
std::string describe_programs(const bundle::Index& index);
util::json::array programs_json(const bundle::Index& index);

} // namespace mirror::tool
