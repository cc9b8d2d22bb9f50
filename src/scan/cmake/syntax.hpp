#pragma once

#include "mirror/util/text.hpp"

namespace mirror::scan::cmake {

struct Argument {
    enum class Form { unquoted, quoted, bracket };

    Form form;
    /// As written, without its quotes.
    std::string text;

    bool is(std::string_view keyword) const { return form == Form::unquoted && text == keyword; }
};

/// The name of a command whose arguments swallowed the rest of the file.
constexpr std::string_view k_unclosed_command = "(";

struct Command {
    std::string name; ///< Lower case. An `elseif` is an `if` in the `otherwise` of the one before.
    int line;
    std::vector<Argument> arguments{};
    std::vector<Command> body{};
    std::vector<Command> otherwise{};

    bool has(std::string_view keyword) const {
        return std::any_of(arguments.begin(), arguments.end(),
                           [&](const auto& one) { return one.is(keyword); });
    }
};

using Commands = std::vector<Command>;

/// Text that is not a command is passed over.
Commands parse(std::string_view text);

} // namespace mirror::scan::cmake
