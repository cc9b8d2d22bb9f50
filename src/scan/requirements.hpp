#pragma once

#include "scanning.hpp"

namespace mirror::scan {

/// Reads pip's requirements files. Each becomes one entry, with the files that it includes.
void read_requirements(Scanning& scanning, const util::Strings& paths);

/// Adds a requirement that is a URL, or "NAME @ URL", with any markers after it.
void add_url_requirement(Findings& findings, const Site& site, std::string_view line);

} // namespace mirror::scan
