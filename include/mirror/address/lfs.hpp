#pragma once

#include "mirror/address/repository_url.hpp"

// Git LFS objects are held as pinned files, at ENDPOINT/objects/OID.

namespace mirror::address {

/// Where git-lfs looks for a repository's objects unless it is told otherwise.
util::Url lfs_endpoint(const RepositoryUrl& repository);

/// The canonical URL of an object, whichever spelling of the repository `endpoint` came from.
util::Url lfs_object_url(const util::Url& endpoint, std::string_view oid);

} // namespace mirror::address
