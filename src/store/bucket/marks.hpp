#pragma once

#include "bucket.hpp"

#include <set>

// A mark is an empty object. Its time is when gc found that no snapshot needed the content with that SHA-256.

namespace mirror::bucket {

constexpr const char* k_marks = "marks/";

/// The time of each, by SHA-256.
inline std::map<std::string, http::Time> list_marks(Bucket& bucket) {
    std::map<std::string, http::Time> marks;
    for (const auto& mark : bucket.list(k_marks)) {
        if (util::is_hex(name_in(mark.key))) {
            marks.emplace(name_in(mark.key), mark.modified);
        }
    }
    return marks;
}

/// For content that is needed again, so that it gets a whole grace period the next time.
inline void remove_marks(Bucket& bucket, const std::set<std::string>& needed) {
    util::Strings keys;
    for (const auto& [sha256, time] : list_marks(bucket)) {
        if (needed.contains(sha256)) {
            keys.push_back(k_marks + sha256);
        }
    }
    for_each_at_once(keys, [&](const std::string& key) { bucket.remove(key); });
}

} // namespace mirror::bucket
