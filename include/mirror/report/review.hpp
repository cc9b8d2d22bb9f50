#pragma once

#include "mirror/model/snapshot.hpp"

// What someone who must approve a bundle asks of it.

namespace mirror::report {

/// Where something came from, against where it is served.
enum class Source { own_url, mirror, rewrite, rebuild, local_file };

Source source_of(const model::File& file);
Source source_of(const model::Repository& repository);
/// "own URL", "mirror", "rewrite", "rebuild" or "local file".
std::string_view to_string(Source source);

/// What a snapshot answers for on one host.
struct Claim {
    std::size_t files = 0;
    std::size_t repositories = 0;
    /// Of the files.
    std::uint64_t bytes = 0;
};

/// By host, with those of mirrors and of other spellings that are served.
std::map<std::string, Claim> claims_of(const model::Snapshot& snapshot);

} // namespace mirror::report
