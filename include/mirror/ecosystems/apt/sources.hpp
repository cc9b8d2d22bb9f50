#pragma once

#include "mirror/ecosystems/profile.hpp"
#include "mirror/util/url.hpp"

namespace mirror::ecosystems::apt {

/// One line of a sources.list: TYPE [OPTIONS] URL SUITE COMPONENT...
struct Source {
    std::string type;
    std::map<std::string, std::string> options;
    util::Url url;
    /// The suite, and then any components.
    util::Strings parts;

    /// Returns nothing unless it is such a line, for an http or https URL.
    static std::optional<Source> parse(std::string_view line);
    std::string str() const;
    /// The keyrings that it names, without any fingerprints.
    util::Strings keyrings() const;
};

/// What this machine's apt is set up with; empty if it has no apt. It leaves out sources that are not
/// downloads.
AptSources read_own_sources();
/// This machine's AptSources::lockstep, which `read_own_sources` leaves empty.
util::Strings read_own_lockstep();

} // namespace mirror::ecosystems::apt
