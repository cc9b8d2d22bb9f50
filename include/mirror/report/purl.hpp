#pragma once

#include "mirror/model/purl.hpp"
#include "mirror/model/snapshot.hpp"

namespace mirror::report {

using model::Purl;

Purl purl_of(const model::File& file);
Purl purl_of(const model::Repository& repository, const std::string& commit);

/// A repository's URL with a scheme, which the scp form lacks.
std::string with_scheme(const std::string& repository);

} // namespace mirror::report
