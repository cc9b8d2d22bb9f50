#pragma once

#include "catalog.hpp"
#include "pip.hpp"
#include "stub_wheels.hpp"
#include "uv.hpp"

namespace mirror::ecosystems::pypi {

/// Finds what an install needs, with uv or else with pip. Safe to use from several threads.
class Solver {
public:
    Solver(PackContext& context, Catalog& catalog) : m_context(context), m_catalog(catalog) {}

    /// Sets the index if it is unset. `is_solved` adds the further places that the packer's pip or uv
    /// searches.
    void complete(Scope& scope, bool is_solved);

    struct Solution {
        /// From uv, to be looked up.
        std::vector<Release> releases;
        /// From pip, which has downloaded them.
        std::vector<PinnedFile> files;
    };
    /// The needs are names with versions, and the places are complete. The `provided` projects come from
    /// elsewhere.
    Solution solve(Install install, const Target& target, const util::Strings& provided);

private:
    const std::optional<Pip>& pip();
    const std::optional<Uv>& uv();
    const Places& configured_places();
    std::vector<Release> solve_with_uv(const Install& install, const util::Strings& provided);
    std::vector<PinnedFile> solve_with_pip(const Install& install);
    /// Adds a stub of the newest release that meets a need, if that must be built. False if there is no new
    /// one.
    bool describe_source(const Install& install, const Requirement& need, StubWheels& stubs);
    util::Strings requirements_of(const Release& release);

    PackContext& m_context;
    Catalog& m_catalog;
    // Each is looked for only once it is needed.
    std::recursive_mutex m_mutex;
    std::optional<std::optional<Pip>> m_pip;
    std::optional<std::optional<Uv>> m_uv;
    std::optional<Places> m_places;
    util::Strings m_warned;
};

/// The release of `project` as the install wants it, with the hashes that it allows.
Release release_in(const Install& install, const std::string& project, const std::string& version);

} // namespace mirror::ecosystems::pypi
