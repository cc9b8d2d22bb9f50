#pragma once

#include "mirror/util/file.hpp"

#include <map>

namespace mirror::ecosystems::pypi {

/// What a Python project declares, as far as that can be read without running it.
struct Project {
    /// The text of its files, by their paths from its top.
    using Files = std::map<std::string, std::string>;

    /// The paths that `read` looks at.
    static const util::Strings& file_names();
    /// `label` is what errors call the project's top folder. Throws for a malformed pyproject.toml.
    static Project read(const Files& files, const util::Path& label);
    static Project of_folder(const util::Path& folder);
    /// For a source distribution or a repository's archive, whose project may be in a subdirectory.
    static Project of_archive(const std::string& filename, const util::FileSlice& content,
                              const std::string& subdirectory = {});

    /// Normalised; empty if it is not declared.
    std::string name;
    /// Those of an extra have a marker that says so.
    util::Strings requirements;
    /// Those of each extra again, as they are declared.
    std::map<std::string, util::Strings> extras;
    /// Only its code knows them, so `requirements` is a guess.
    bool has_dynamic_requirements = false;
    /// The files that it says they are in, from its top.
    util::Strings requirement_files;
    /// With what its build backend is known to ask for.
    util::Strings build_requirements;
    /// Those of them that it declares itself.
    util::Strings declared_build_requirements;
    /// Its code adds to those.
    bool has_dynamic_build = false;
    /// What an editable install needs beside those.
    util::Strings editable_requirements;
};

/// The warning for what cannot be read without running a project. `what` is such as "its requirements".
std::string only_its_code_knows(const std::string& where, const std::string& project, std::string_view what);

} // namespace mirror::ecosystems::pypi
