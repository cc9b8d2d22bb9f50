#pragma once

#include "scanning.hpp"
#include "scope.hpp"
#include "syntax.hpp"

namespace mirror::scan::cmake {

/// A function or a macro.
struct Definition {
    const Command* command;
    std::string path;
};

bool is_definition(const Command& command);

/// A path of the tree as CMake's variables hold it.
Value absolute(std::string_view path);

/// What can be told about a tree's CMake files before following any of them.
class Index {
public:
    Index(Scanning& scanning, const util::Strings& paths);

    /// The file that a path means in `folder`. One that starts in an unknown folder is known by its ending.
    std::optional<std::string> locate(const std::string& written, const std::string& folder,
                                      const std::string& from) const;

    std::map<std::string, Commands> files;
    std::map<std::string, Definition> definitions;
    /// Variables that have one value in the whole tree, for files whose includer is not known.
    Scope constants;
    /// Variables that an `if` compares with something, and that therefore choose between arms.
    std::set<std::string> selectors;

private:
    void collect(const Commands& commands, const std::string& path);

    const Scanning& m_scanning;
    /// Every value that each variable is set to, with nothing for one that varies.
    std::map<std::string, std::set<std::optional<std::string>>> m_settings;
};

} // namespace mirror::scan::cmake
