#pragma once

#include "mirror/net/policy/rules.hpp"
#include "mirror/net/upstream/settings.hpp"

namespace mirror::cache {

struct Options {
    upstream::Settings upstream;
    std::uint64_t max_size = 100ULL << 30U;
    /// How old a repository's refs may be before upstream is asked.
    std::chrono::seconds git_ttl{0};
    std::vector<policy::Rule> rules;
};

} // namespace mirror::cache
