#pragma once

#include "builtins.hpp"
#include "findings.hpp"

// What counts as a download in Python and in Starlark.

namespace mirror::discover::python {

/// The known URLs among the arguments and in the lists that they are.
util::Strings urls_among(const Arguments& arguments);

/// A call that is given a URL and a checksum, or a URL where its name or its keywords say that it downloads.
void add_call(Findings& findings, const Site& site, std::string_view callee, const Arguments& arguments,
              bool is_starlark);

/// A tuple or a dict that holds one file's URL and one checksum, or maps URLs to checksums.
void add_record(Findings& findings, const Site& site, const Arguments& fields);

/// Variables whose names pair them, such as CUB_URL and CUB_MD5. `lines` says where each was set.
void add_named_pairs(Findings& findings, const std::string& path, const Arguments& variables,
                     const std::map<std::string, int>& lines);

} // namespace mirror::discover::python
