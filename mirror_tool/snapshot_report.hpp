#pragma once

#include "mirror/bundle/index.hpp"
#include "mirror/util/json.hpp"

// What several commands say of a snapshot.

namespace mirror::tool {

/// Such as "2 repositories, 5 files", and then the packages of each ecosystem.
std::string describe_contents(const model::Snapshot& snapshot);

/// Its name, description and date, and how much it holds.
util::json::object overview_json(const model::Snapshot& snapshot);

/// Warns of what was fetched with credentials.
void warn_of_credentials(const model::Snapshot& snapshot);

/// A sentence on what a delta leaves out.
std::string describe_delta(const bundle::Index& index);

/// A sentence on the programs that a bundle carries.
std::string describe_programs(const bundle::Index& index);
util::json::array programs_json(const bundle::Index& index);

} // namespace mirror::tool
