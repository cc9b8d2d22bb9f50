#pragma once

#include "mirror/scan/scan.hpp"

namespace mirror::scan {

constexpr std::size_t k_deepest_dependency = 16;
constexpr std::size_t k_most_dependencies = 1000;

/// Fetches a dependency. It throws an Error for one that cannot be read, and returns nothing for a failure
/// that it reports itself.
using Open = std::function<std::optional<Tree>(const Download&)>;

/// The builds to follow.
struct BuildChoice {
    /// Empty for this machine's.
    util::Strings platforms{};
    /// As --with takes them. What they add is in no group.
    util::Strings options{};
    /// As for `scan_tree`.
    util::Strings globs{};
};

struct BuildReport : Report {
    /// The name of every option that the builds have.
    util::Strings options{};
    /// How many of them there was no time to try.
    std::size_t untried = 0;
    /// How many downloads the tree has that these builds do not reach.
    std::size_t left_out = 0;

    util::Strings groups() const;
    /// One sentence on what was left out, and on the groups.
    std::string summary() const;
};

/// Finds what a build of the tree downloads with default options, running none of it. What another value of
/// an option adds is in a group named after that. With `open`, it goes on into the dependencies.
BuildReport scan_build(const Tree& tree, const BuildChoice& choice, const Open& open = {});

} // namespace mirror::scan
