#pragma once

#include "mirror/model/miss.hpp"

#include <vector>

namespace mirror::report {

/// A manifest that packs what the mirror was asked for and did not hold.
struct FollowUp {
    std::string toml;
    std::size_t entries = 0;
    /// How many misses could not become an entry. A comment names each, and says why.
    std::size_t left_out = 0;
};

/// Every entry is optional and uses no credentials. The manifest is valid whatever the misses contain.
FollowUp follow_up(const std::vector<model::Miss>& misses, const std::string& name);

/// A new name on each call, since importing the same name again would replace the earlier snapshot.
std::string follow_up_name();
bool is_follow_up_name(const std::string& name);

} // namespace mirror::report
