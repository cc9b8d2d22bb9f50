#pragma once

#include "readers.hpp"

// CMake commands: their syntax, and what each means. reader.cpp follows the control flow between them.

namespace mirror::scan::cmake {

struct Argument {
    enum class Form { unquoted, quoted, bracket };

    Form form;
    /// As written, without its quotes.
    std::string text;

    bool is(std::string_view keyword) const { return form == Form::unquoted && text == keyword; }
};

/// The name given to a command whose arguments are never closed.
constexpr std::string_view k_unclosed_command = "(";

struct Command {
    std::string name; ///< Lower case. An `elseif` is an `if` in the `otherwise` of the one before.
    int line;
    std::vector<Argument> arguments{};
    std::vector<Command> body{};
    std::vector<Command> otherwise{};

    bool has(std::string_view keyword) const {
        return std::ranges::any_of(arguments, [&](const auto& one) { return one.is(keyword); });
    }
};

using Commands = std::vector<Command>;

/// Text that is not a command is skipped.
Commands parse(std::string_view text);

/// New values of variables, by name.
using Assignments = std::map<std::string, std::string>;

// Evaluating arguments (arguments.cpp).

/// An argument with its variables and escapes replaced.
Value expand(const Argument& argument, const Scope& scope);
/// Each `extra` value is added at the end as one word.
std::vector<Words> expand_all(const std::vector<Argument>& arguments, const Scope& scope,
                              const std::vector<Value>& extra = {});
/// The elements of a CMake list, without the empty ones.
util::Strings elements_of(std::string_view list);
/// The word after a keyword.
std::optional<std::string> word_after(const util::Strings& words, std::string_view keyword);
/// The values of a `foreach` variable, given one expansion of the command's arguments.
std::vector<Words> loop_items(const Words& way, const Scope& scope);
/// The named parameters, ARGN and the rest, for a call with these arguments.
Scope::Variables parameters_for(const Command& definition, const std::vector<Words>& ways);
/// Holes for the parameters of a function that is read without a caller.
Scope::Variables unknown_parameters(const Command& definition);

/// The first match and then its groups; empty if there is no match. These three return nullopt
/// if the pattern is malformed or would take too long.
std::optional<util::Strings> regex_match(const std::string& pattern, const std::string& text);
std::optional<util::Strings> regex_match_all(const std::string& pattern, const std::string& text);
std::optional<std::string> regex_replace(const std::string& pattern, const std::string& replacement,
                                         const std::string& text);
/// Turns each @NAME@ into ${NAME}, as configure_file does.
std::string as_template(const std::string& text);
/// CMAKE_MATCH_0 and the rest. Those that `groups` lacks are holes.
Assignments match_variables(const std::optional<util::Strings>& groups);

// Conditions (conditions.cpp).

/// What a condition needs of the reader, beside variables.
class Facts {
public:
    virtual ~Facts() = default;
    /// For a test such as EXISTS or TARGET.
    virtual Condition ask(const std::string& keyword, const std::string& operand, Scope& scope) = 0;
    virtual void note_comparison(const Value& left, const Value& right) = 0;
};

/// Elsewhere, an empty variable counts as unset. This one is "empty" if the named one was set to "".
std::string empty_marker(std::string_view name);
/// The condition that an `if` tests.
Condition condition_of(const Command& command, Scope& scope, Facts& facts);

// Commands that set variables (assignments.cpp).

/// Sets the variables that `assign` returns for each possible expansion of the arguments and of `extra`.
void assign_for_each(const Command& command, Scope& scope, const Value& extra,
                     const std::function<Assignments(util::Strings, const std::string&)>& assign);
/// Follows a built-in command that sets variables. For any other command, it makes the outputs holes and
/// returns false.
bool follow_assignment(const Command& command, Scope& scope);
/// True if `old` is what a variable of that name reads as before it is set.
bool has_no_value(const std::string& old, const std::string& name);
/// list(). `old` is the list's current value (lists.cpp).
Assignments change_list(const util::Strings& words, const std::string& old);
/// string(). `old` is the current value of the variable that APPEND or PREPEND extends (strings.cpp).
Assignments change_string(const util::Strings& words, const std::string& old);
/// string(JSON) (json.cpp).
Assignments use_json(const util::Strings& words);
/// Where a key of string(JSON) is unknown, gives a way for each member that it may name.
std::vector<Words> with_each_member(std::vector<Words> ways);
std::string joined_from(const util::Strings& words, std::size_t first, std::string_view separator);

// Commands that download (downloads.cpp).

/// True for the commands of CMake and CPM that download. Their definitions are never followed.
bool is_download_command(std::string_view name);
/// A quick test that spares most commands a full expansion.
bool may_download(const Command& command, const Scope& scope);
/// Adds the files and repositories that a command's keywords name.
void add_sources(Findings& findings, const Site& site, std::string_view command, const util::Strings& words);
/// Reads the command lines under those keywords ending in COMMAND that `is_wanted`.
void read_commands(Context& context, const Site& site, const util::Strings& words,
                   const std::function<bool(const std::string&)>& is_wanted);
/// Adds what a call downloads, judging by its arguments. `was_followed` is true if its body was read.
void add_call(Context& context, const Site& site, const std::string& name, const util::Strings& words,
              bool was_followed);

} // namespace mirror::scan::cmake
