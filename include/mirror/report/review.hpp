#pragma once

#include "mirror/model/snapshot.hpp"

// Facts about a bundle for the person who must approve it.

namespace mirror::report {

/// How the place that an item was fetched from relates to the URL at which it is served.
enum class Source { own_url, mirror, rewrite, rebuild, local_file };

Source source_of(const model::File& file);
Source source_of(const model::Repository& repository);
/// "own URL", "mirror", "rewrite", "rebuild" or "local file".
std::string_view to_string(Source source);

/// What a snapshot serves under one host name.
struct Claim {
    std::size_t files = 0;
    std::size_t repositories = 0;
    /// The total size of the files.
    std::uint64_t bytes = 0;
};

/// By host, including the hosts of an item's mirrors and of its other spellings.
std::map<std::string, Claim> claims_of(const model::Snapshot& snapshot);

} // namespace mirror::report
