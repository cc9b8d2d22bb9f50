#pragma once

#include "mirror/serve/holdings.hpp"
#include "mirror/serve/reply.hpp"

// The Python index that the held packages make, on any host.

namespace mirror::serve {

/// The end of a path of the form .../simple/PROJECT/ or .../simple/PROJECT/FILENAME.
struct IndexPath {
    std::string project;
    std::string filename;
    /// The path of the project's page, with its final slash.
    std::string page;
};

std::optional<IndexPath> parse_index_path(const util::Url& url);

/// A wheel or a source distribution, in a snapshot or in the cache.
struct Package {
    model::File file;
    std::optional<store::CacheEntry> entry{};
};

/// By file name. A snapshot's outranks the cache's.
std::map<std::string, Package> packages_of(const Holdings& holdings, const std::string& project);

/// Lists what is held of the project, or is a miss.
Reply project_page(const Holdings& holdings, const Query& query, const IndexPath& path);

} // namespace mirror::serve
