#pragma once

#include "mirror/util/error.hpp"
#include "mirror/util/text.hpp"

#include <functional>
#include <map>

namespace mirror::tool {

/// One flag, or one positional argument.
struct Argument {
    /// What Tab completes the value to, in addition to `choices`.
    enum class Completion { nothing, files, folders, snapshots };

    /// "--output", or "BUNDLE" for a positional one.
    std::string name;
    /// "-o", if it has a short form.
    std::string letter{};
    /// The placeholder for its value, such as "FILE". Empty for a positional argument or a flag without a
    /// value.
    std::string value{};
    std::string help{};
    bool is_required = false;
    bool is_repeatable = false;
    Completion completion = Completion::nothing;
    util::Strings choices{};

    /// One of these two is set. `take` is called with each value, and may throw a usage Error.
    bool* is_set = nullptr;
    std::function<void(const std::string&)> take{};

    bool is_positional() const { return !name.starts_with('-'); }
};

/// A command's arguments and examples. The parser, --help, the man page and the completions all read this.
class Syntax {
public:
    enum class Presence { optional, required };

    /// A `name` that starts with a hyphen is an option, with `value` as its placeholder. Any other is
    /// positional. Tab completes files for placeholders such as FILE and BUNDLE, folders for DIR, and the
    /// words of "this|that".
    void add(const std::string& name, const std::string& value, std::string& target, const std::string& help,
             Presence presence = Presence::optional);
    /// For an option whose empty value, as from an unset shell variable, must differ from its absence.
    void add(const std::string& name, const std::string& value, std::optional<std::string>& target,
             const std::string& help);
    /// May be given several times.
    void add(const std::string& name, const std::string& value, util::Strings& target,
             const std::string& help, Presence presence = Presence::optional);
    void add_count(const std::string& name, std::size_t& target, const std::string& help);
    /// The initial value of `target` is the default.
    void add_choice(const std::string& name, std::string& target, const util::Strings& choices,
                    const std::string& help);
    /// A `name` such as "--scan=build" is one fixed word.
    void add_flag(const std::string& name, bool& target, const std::string& help);

    /// These set the shell completion of the argument that was added last.
    void complete_with(Argument::Completion what) { arguments.back().completion = what; }
    void complete_with(const util::Strings& choices) { arguments.back().choices = choices; }

    util::Strings flag_names() const;

    std::vector<Argument> arguments;
    /// A paragraph to follow the command's summary.
    std::string details;
    /// Each is a line of shell of at most 78 columns, not counting a trailing "  # comment".
    util::Strings examples;
    /// The advice for a positional argument that the command does not take.
    std::string unexpected_remedy;
    /// The advice for flags that people expect of the command, and that it does not have.
    std::map<std::string, std::string> missing_flag_remedies;
    bool has_json_flag = true;
    /// The words after "--" are a program for the command to run.
    bool runs_a_program = false;

private:
    Argument& append(const std::string& name, const std::string& value, const std::string& help,
                     Presence presence = Presence::optional);
};

inline util::Error usage_error(const std::string& message, const std::string& remedy = "") {
    return util::Error(message, remedy, util::Error::Kind::usage);
}

enum class Request { run, help };

/// Assigns each word to its argument, unless --help is among them. Throws a usage Error for a mistake.
/// `command` is the name for error messages, such as "mirror pack".
Request parse_words(const std::string& command, const Syntax& syntax, util::Strings words);

} // namespace mirror::tool
