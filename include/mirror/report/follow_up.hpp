#pragma once

#include "mirror/model/miss.hpp"

#include <vector>

namespace mirror::report {

/// The manifest of a second trip.
struct FollowUp {
    std::string toml;
    std::size_t entries = 0;
    /// How many misses could not become an entry. A comment names each, and says why.
    std::size_t left_out = 0;
};

/// An anonymous manifest of optional entries, which parses whatever the misses hold.
FollowUp follow_up(const std::vector<model::Miss>& misses, const std::string& name);

/// Another on each call, since importing a name again would replace the earlier snapshot.
std::string follow_up_name();
bool is_follow_up_name(const std::string& name);

} // namespace mirror::report
