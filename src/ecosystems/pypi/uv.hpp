#pragma once

#include "mirror/ecosystems/pypi/resolver.hpp"
#include "mirror/util/process.hpp"

namespace mirror::ecosystems::pypi {

/// Runs the uv that is installed on this machine, as a solver that can build nothing.
class Uv {
public:
    /// Returns nothing if uv is not installed.
    static std::optional<Uv> find(PackContext& context);

    /// The indexes that the user's own settings name.
    Places configured_places() const;

    /// One version of one project.
    using Pin = std::pair<std::string, std::string>;
    /// Gives the requirements of a source distribution whose metadata is not static.
    using ReadRequirements = std::function<util::Strings(const Pin&)>;

    /// Every release that the needs take on the install's one target. They are names with versions, and their
    /// markers have been judged. The `provided` projects come from elsewhere, and are left out. The
    /// `preferred` pins are kept where they fit.
    std::vector<Pin> solve(const Install& install, const util::Strings& provided,
                           const util::Strings& preferred, const ReadRequirements& read_requirements) const;

private:
    Uv(PackContext& context, util::Path program);
    util::Command command(const Install& install, const Target& target, const util::Path& folder) const;

    PackContext* m_context;
    util::Path m_program;
    util::Path m_cache;
};

} // namespace mirror::ecosystems::pypi
