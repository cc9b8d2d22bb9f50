#pragma once

#include "mirror/store/store.hpp"
#include "mirror/util/file.hpp"
#include "mirror/util/handle.hpp"
#include "syntax.hpp"

#include <memory>

namespace mirror::tool {

constexpr int k_exit_done = 0;
constexpr int k_exit_failed = 1;
constexpr int k_exit_usage = 2;
constexpr int k_exit_incomplete = 3;
/// For commands that otherwise exit as the program that they ran did.
constexpr int k_exit_own_failure = 125;
/// Plus the number of the signal that ended that program.
constexpr int k_exit_signalled = 128;

/// What every command is given.
struct Invocation {
    std::string store_option;
    /// The words after "--", for a command that runs a program.
    util::Strings program;

    util::Path store_root() const;
    store::Store open_store() const;
};

class Command {
public:
    virtual ~Command() = default;

    virtual void declare(Syntax& syntax) = 0;
    /// Returns the exit status, or throws.
    virtual int run(const Invocation& invocation) = 0;
    virtual bool runs_a_program() const { return false; }
};

std::unique_ptr<Command> make_ca();
std::unique_ptr<Command> make_check();
std::unique_ptr<Command> make_completions();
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
std::unique_ptr<Command> make_record();
std::unique_ptr<Command> make_remove();
std::unique_ptr<Command> make_run();
std::unique_ptr<Command> make_scan();
std::unique_ptr<Command> make_serve();
std::unique_ptr<Command> make_verify();

/// A command with all that is said of it.
struct Listing {
    std::string name;
    std::string summary;
    /// The heading that it stands under.
    std::string group;
    std::unique_ptr<Command> command;
    Syntax syntax{};
};

/// Every command. Parsing with one of these syntaxes fills in that command, and `invocation`.
struct Catalog : util::Immovable {
    Catalog();

    /// Throws a usage Error if there is none of that name.
    const Listing& find(const std::string& name) const;

    Invocation invocation;
    bool wants_version = false;
    /// What may come before the command.
    Syntax syntax;
    std::vector<Listing> listings;
};

/// Their names, in the order of the catalog.
util::Strings command_names();

} // namespace mirror::tool
