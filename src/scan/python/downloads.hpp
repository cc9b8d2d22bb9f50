#pragma once

#include "builtins.hpp"
#include "scanning.hpp"

// What counts as a download in Python and in Starlark.

namespace mirror::scan::python {

/// The known URLs among the arguments and in the lists that they are.
util::Strings urls_among(const Arguments& arguments);

/// A call that is given a URL and a checksum, or a URL where its name or its keywords say that it downloads.
void add_call(Scanning& scanning, const Site& site, std::string_view callee, Arguments arguments,
              bool is_starlark);

/// A tuple or a dict that holds one file's URL and one checksum, or maps the one to the other.
void add_record(Findings& findings, const Site& site, const Arguments& fields);

} // namespace mirror::scan::python
