#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace mirror::address {

/// Rules that replace the start of a URL, so that it is fetched from somewhere else.
class Rewrites {
public:
    /// True if `text` can be a side of a rule: the start of a network URL.
    static bool is_prefix(std::string_view text);

    /// Replaces an earlier rule for the same prefix.
    void add(std::string_view from, std::string_view to);
    /// Adds every rule of `other`, which wins where both have a prefix.
    void add(const Rewrites& other);

    /// `url` with its longest matching prefix replaced, or as it is.
    std::string apply(std::string_view url) const;
    /// What the rules put in the place of their prefixes.
    std::vector<std::string> targets() const;

private:
    std::map<std::string, std::string> m_rules;
};

} // namespace mirror::address
