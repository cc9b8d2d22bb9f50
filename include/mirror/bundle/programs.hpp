#pragma once

#include "mirror/bundle/index.hpp"
#include "mirror/util/file.hpp"

namespace mirror::bundle {

/// A program to put in a bundle. It is held open, so that an upgrade during a long pack does not change it.
struct FoundProgram {
    Program program;
    util::File file;

    void copy_to(const util::Sink& sink) const;
};

/// The static programs for the Linux ones of `platforms`, or else for this machine. With no platform at all,
/// those for other machines follow, as far as they are there. Throws an Error that says where it looked.
std::vector<FoundProgram> find_programs(const util::Strings& platforms);

} // namespace mirror::bundle
