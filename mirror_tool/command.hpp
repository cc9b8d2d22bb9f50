#pragma once

#include "mirror/util/file.hpp"
#include "mirror/util/text.hpp"

#include <memory>

namespace CLI { // NOLINT(readability-identifier-naming): CLI11's own name
class App;
}

namespace mirror::tool {

constexpr int k_exit_done = 0;
constexpr int k_exit_failed = 1;
constexpr int k_exit_usage = 2;
constexpr int k_exit_incomplete = 3;
/// For commands that otherwise exit as the program that they ran did.
constexpr int k_exit_own_failure = 125;

/// Declares a command's arguments. It keeps CLI11, which is slow to compile, in one file.
class Syntax {
public:
    enum class Presence { optional, required };

    explicit Syntax(CLI::App& app) : m_app(app) {}

    /// A name that starts with a hyphen is an option, and `value` names its value; any other is positional.
    void add(const std::string& name, const std::string& value, std::string& target, const std::string& help,
             Presence presence = Presence::optional);
    /// Tells an empty value, as from an unset variable, from none.
    void add(const std::string& name, const std::string& value, std::optional<std::string>& target,
             const std::string& help);
    /// May be given several times.
    void add(const std::string& name, const std::string& value, util::Strings& target,
             const std::string& help, Presence presence = Presence::optional);
    void add_count(const std::string& name, std::size_t& target, const std::string& help);
    void add_choice(const std::string& name, std::string& target, const util::Strings& choices,
                    const std::string& help);
    void add_flag(const std::string& name, bool& target, const std::string& help);
    void add_json_flag(bool& target);
    void add_examples(const util::Strings& examples);

private:
    CLI::App& m_app;
};

/// What every command is given.
struct Invocation {
    std::string store_option;
    /// The words after "--", for a command that runs a program.
    util::Strings program;

    util::Path store_root() const;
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
std::unique_ptr<Command> make_env();
std::unique_ptr<Command> make_export();
std::unique_ptr<Command> make_gc();
std::unique_ptr<Command> make_get();
std::unique_ptr<Command> make_import();
std::unique_ptr<Command> make_inspect();
std::unique_ptr<Command> make_inventory();
std::unique_ptr<Command> make_keygen();
std::unique_ptr<Command> make_list();
std::unique_ptr<Command> make_manifests();
std::unique_ptr<Command> make_misses();
std::unique_ptr<Command> make_pack();
std::unique_ptr<Command> make_record();
std::unique_ptr<Command> make_remove();
std::unique_ptr<Command> make_run();
std::unique_ptr<Command> make_scan();
std::unique_ptr<Command> make_serve();
std::unique_ptr<Command> make_verify();

/// Parses the words after the program's name, runs the command, reports any failure, and returns the exit
/// status.
int run_command_line(util::Strings words);

} // namespace mirror::tool
