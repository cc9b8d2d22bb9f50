#pragma once

#include "mirror/model/purl.hpp"
#include "mirror/model/snapshot.hpp"

namespace mirror::report {

/// A CycloneDX 1.5 document in JSON, with a component for each file and for each commit that a repository is
/// pinned at. `digest` identifies the bundle, so one bundle always gives the same document.
std::string sbom(const model::Snapshot& snapshot, std::string_view digest);

/// The package URL that identifies a component.
model::Purl purl_of(const model::File& file);
model::Purl purl_of(const model::Repository& repository, const std::string& commit);

} // namespace mirror::report
