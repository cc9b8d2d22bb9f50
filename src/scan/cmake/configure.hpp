#pragma once

#include "reader.hpp"

namespace mirror::scan::cmake {

/// Follows one run of CMake, as it would go on a clean machine. configure.cpp has its folders and targets,
/// options.cpp its cache, and fetch_content.cpp and external_project.cpp its dependencies.
class Configuration : public Reader {
public:
    explicit Configuration(Context& context) : Reader(context), m_build(*context.build) {}

    /// `path` is a project's CMakeLists.txt, or a script.
    void run_top(const std::string& path, const Definitions& definitions);

    Condition ask(const std::string& keyword, const std::string& operand, Scope& scope) override;

private:
    /// One possible expansion of a command that declares a dependency.
    struct Declaration {
        Site site;
        std::string command;
        util::Strings words;
    };

    /// A command that runs only if another target depends on its target.
    struct CustomTarget {
        Site site;
        std::vector<Words> ways;
    };

    /// The calls to make at the end of a folder that is being read.
    struct Deferred {
        std::string folder;
        Commands calls;
    };

    std::optional<Flow> run_own(const Command& command, Frame& frame) override;
    void run_include(const std::string& written, const Site& site, Scope& scope) override;
    void run_subdirectory(const std::string& written, const Site& site, Scope& scope) override;
    /// `options` are set for that folder alone. Returns false if it has no CMakeLists.txt.
    bool enter(const std::string& folder, const Site& site, Scope& scope, const Definitions& options = {});
    void run_folder(const std::string& path, Scope& scope);
    /// Runs the first NAME.cmake on CMAKE_MODULE_PATH.
    void run_module(const std::string& name, const Site& site, Scope& scope);

    /// Returns false for a command that has nothing to do with the cache.
    bool run_option_command(const Command& command, Scope& scope);
    void declare_option(const Command& command, Scope& scope);

    void note_target(const Command& command, Frame& frame);
    void defer(const Command& command, const Scope& scope);
    void copy_template(const Command& command, const Site& site, Scope& scope);
    void find_package(const Command& command, const Site& site, Scope& scope);

    /// Returns false for a command that is not one of FetchContent or CPM.
    bool run_fetch_content(const Command& command, const Site& site, Scope& scope);
    void declare(const std::string& name, const Command& command, const Site& site, Scope& scope);
    /// Downloads a declared dependency, unless that has been done. If it `is_added`, enters its folder too.
    void populate(const std::string& name, bool is_added, Scope& scope);
    /// Returns the folder that the dependency is then in.
    std::string download(const std::string& name, const Declaration& declaration, const Scope& scope);
    /// Warns if the PATCH_COMMAND among a dependency's words takes a file that has to do with downloads.
    void check_patch(const util::Strings& words, const Site& site);
    void add_external_project(const Command& command, const Site& site, Scope& scope);

    Build& m_build;
    std::vector<Declaration> m_declarations;
    /// The name of the download in each folder that FetchContent has filled.
    std::map<std::string, std::string> m_filled;
    bool m_has_unopened = false;
    /// Whether each target is sure to be defined.
    std::map<std::string, bool> m_targets;
    std::multimap<std::string, CustomTarget> m_custom_targets;
    std::set<std::string> m_needed_targets;
    std::vector<Deferred> m_deferred;
};

/// The folder that a variable such as CMAKE_CURRENT_SOURCE_DIR holds.
std::string folder_in(const Scope& scope, std::string_view variable);

} // namespace mirror::scan::cmake
