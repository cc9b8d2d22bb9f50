#pragma once

#include "commands.hpp"
#include "names.hpp"

#include <deque>

namespace mirror::scan::cmake {

/// A function or a macro.
struct Definition {
    const Command* command;
    std::string path;
    /// Those on which it was defined.
    std::vector<Guard> ways{1};
};

/// The file or the function that is being read.
struct Frame {
    const std::string& path;
    Scope& scope;
    NamedValues named{};
};

/// Gives variables other values for as long as it lives.
class Binding : util::Immovable {
public:
    Binding(Scope& scope, const Scope::Variables& variables);
    ~Binding();

private:
    Scope& m_scope;
    Scope::Variables m_old;
};

bool is_definition(const Command& command);
const Commands& commands_of(Sources& sources, const std::string& path);
/// One of the sources, as CMake's variables hold it.
Value absolute(std::string_view source);

/// The name of a variable in which a reader keeps something for the rest of the project.
std::string state_name(std::string_view kind, std::string_view name);
/// Holds where that variable has not been set.
Condition lacks(const Scope& scope, const std::string& state);
/// Runs `work` once for each text that the value may have, where it has it.
void for_each_text(const Value& value, Scope& scope, const std::function<void(const std::string&)>& work);

/// Follows CMake's control flow. whole_tree.cpp takes every arm that an option may open, and configure.cpp
/// takes those of one build.
class Reader : public Facts, util::Immovable {
public:
    explicit Reader(Context& context) : m_context(context) {}

    void note_comparison(const Value& left, const Value& right) override;

protected:
    /// Returns nothing for a command that is left to this class.
    virtual std::optional<Flow> run_own(const Command& command, Frame& frame) = 0;
    virtual void run_file(const std::string& path, Scope& scope);
    virtual void run_include(const std::string& written, const Site& site, Scope& scope) = 0;
    virtual void run_subdirectory(const std::string& written, const Site& site, Scope& scope) = 0;
    /// The source that a path means in `folder`. One that starts with a hole is looked up by its ending.
    std::optional<std::string> locate(const std::string& written, const std::string& folder,
                                      const std::string& from);

    void run_body(const Commands& commands, const std::string& path, Scope& scope);
    Flow run_one(const Command& command, Frame& frame);
    void run_call(const Command& command, const Site& site, Scope& scope);
    /// Runs commands that were made while reading.
    void run_made(Commands commands, Frame& frame);

    Context& m_context;
    /// The definitions in force at this point of the reading. Each arm of an `if` may have made one.
    std::map<std::string, std::vector<Definition>> m_definitions;
    /// The files and functions that are being followed, so that none is entered from within itself.
    util::Strings m_open;

private:
    Flow run(const Commands& commands, Frame& frame);
    Flow run_while(const Command& command, Frame& frame);
    Flow run_block(const Command& command, Frame& frame);
    void run_language(const Command& command, Frame& frame);
    void call(const Definition& definition, const std::vector<Words>& ways, Scope& scope);

    // The command file() (files.cpp).
    void run_file_command(const Command& command, const Site& site, Scope& scope);
    void download(const util::Strings& words, const std::string& folder, const Site& site, Scope& scope);
    Assignments read_data(const util::Strings& words, const std::string& folder, const Site& site);
    std::string glob(const util::Strings& words, const std::string& folder, const Site& site);

    /// The commands that were made while reading, and that hold definitions.
    std::deque<Commands> m_made;
    Site m_last_download{};
    /// The URL whose checksum a hole stands for, by that hole.
    std::map<std::string, std::string> m_checksums;
};

} // namespace mirror::scan::cmake
