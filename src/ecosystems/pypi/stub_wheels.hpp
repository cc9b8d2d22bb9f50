#pragma once

#include "mirror/ecosystems/pypi/resolver.hpp"
#include "mirror/util/folder.hpp"

namespace mirror::ecosystems::pypi {

/// Wheels that have only metadata, in a folder for --find-links. They tell a solver of releases that it
/// cannot read by itself: those installed on the target, and source distributions.
class StubWheels {
public:
    /// Starts with what is installed, except the projects that the needs name, since pip may upgrade those.
    StubWheels(const Install& install, const util::Path& scratch);

    void add(const std::string& project, const std::string& version, const util::Strings& requirements);

    /// The install as a solver must get it.
    Install offered_in(Install install) const;
    bool has(const std::string& project, const std::string& version) const;
    /// The pins of the installed releases, for a solver to prefer.
    const util::Strings& installed() const { return m_installed; }
    /// True if a solver's choice is an installed release.
    static bool is_installed(std::string_view version);

private:
    util::TempFolder m_folder;
    util::Strings m_installed;
};

/// Only those that name a version on an index. A solver would fetch and run whatever a URL names.
util::Strings named_requirements(const util::Strings& requirements);

} // namespace mirror::ecosystems::pypi
