#pragma once

#include "mirror/net/s3/settings.hpp"

#include <map>

namespace mirror::s3 {

using Query = std::map<std::string, std::string>;

/// A bucket, and the part of it that is ours.
struct Location {
    /// Reads s3://NAME/PREFIX. As in the AWS CLI, nothing in it is an escape. Throws a usage Error.
    static Location parse(std::string_view url);

    std::string str() const;
    /// The address of a key under the prefix, or with no key, of the bucket itself.
    util::Url url_of(const Settings& settings, std::string_view key, const Query& query = {}) const;

    std::string bucket;
    /// Empty, or ends in a slash.
    std::string prefix;
};

} // namespace mirror::s3
