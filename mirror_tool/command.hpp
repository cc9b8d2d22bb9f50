#pragma once

#include "mirror/store/store.hpp"
#include "mirror/util/file.hpp"
#include "mirror/util/handle.hpp"
#include "parser.hpp"

#include <memory>

namespace mirror::tool {

constexpr int k_exit_done = 0;
constexpr int k_exit_failed = 1;
constexpr int k_exit_usage = 2;
constexpr int k_exit_incomplete = 3;
/// A failure of `run` or `record` itself. Otherwise they exit as their program did.
constexpr int k_exit_own_failure = 125;
/// Plus the number of the signal that ended that program.
constexpr int k_exit_signalled = 128;

/// The arguments that are common to the commands.
struct Invocation {
    std::string store_option;
    bool json = false;
    /// The words after "--", for a command that runs a program.
    util::Strings program;

    util::Path store_root() const;
    store::Store open_store() const;
};

/// For commands that can do without the cache: a damaged cache gives a warning, and reads as empty.
void tolerate_cache_damage(store::Store& store);

class Command {
public:
    virtual ~Command() = default;

    virtual void declare(Syntax& syntax) = 0;
    /// Returns the exit status, or throws.
    virtual int run(const Invocation& invocation) = 0;
};

std::unique_ptr<Command> make_ca();
std::unique_ptr<Command> make_check();
std::unique_ptr<Command> make_completions();
std::unique_ptr<Command> make_diff();
std::unique_ptr<Command> make_doctor();
std::unique_ptr<Command> make_env();
std::unique_ptr<Command> make_export();
std::unique_ptr<Command> make_gc();
std::unique_ptr<Command> make_get();
std::unique_ptr<Command> make_help();
std::unique_ptr<Command> make_import();
std::unique_ptr<Command> make_inspect();
std::unique_ptr<Command> make_inventory();
std::unique_ptr<Command> make_keygen();
std::unique_ptr<Command> make_list();
std::unique_ptr<Command> make_man();
std::unique_ptr<Command> make_manifests();
std::unique_ptr<Command> make_misses();
std::unique_ptr<Command> make_pack();
std::unique_ptr<Command> make_profile();
std::unique_ptr<Command> make_pull();
std::unique_ptr<Command> make_push();
std::unique_ptr<Command> make_record();
std::unique_ptr<Command> make_remove();
std::unique_ptr<Command> make_repack();
std::unique_ptr<Command> make_run();
std::unique_ptr<Command> make_scan();
std::unique_ptr<Command> make_serve();
std::unique_ptr<Command> make_verify();
std::unique_ptr<Command> make_warm();

struct CommandInfo {
    std::string name;
    std::string summary;
    /// Its heading in the help.
    std::string group;
    std::unique_ptr<Command> command;
    Syntax syntax{};
};

/// All commands. Parsing with a command's syntax fills in that command's fields, and `invocation`.
struct Catalog : util::Immovable {
    Catalog();

    /// Throws a usage Error if there is none of that name.
    const CommandInfo& find(const std::string& name) const;

    Invocation invocation;
    bool wants_version = false;
    /// The flags that may come before the command's name.
    Syntax syntax;
    std::vector<CommandInfo> commands;
};

/// In the order of the catalog.
util::Strings command_names();

/// The pieces of a usage line such as "mirror scan FOLDER [FLAG]...". It may wrap between them.
util::Strings synopsis(const CommandInfo& info);
/// The text of `mirror --help`, and of `mirror COMMAND --help`, for standard output.
std::string overview(const Catalog& catalog);
std::string help_for(const CommandInfo& info);

/// Parses the words after the program's name, runs the command, and prints any error. Returns the exit
/// status.
int run_command_line(util::Strings words);

} // namespace mirror::tool
