#pragma once

#include "mirror/model/snapshot.hpp"

namespace mirror::report {

/// A CycloneDX 1.5 document in JSON, with a component for each file and for each commit that a repository is
/// pinned at. `digest` identifies the bundle, so one bundle always gives the same document.
std::string sbom(const model::Snapshot& snapshot, std::string_view digest);

} // namespace mirror::report
