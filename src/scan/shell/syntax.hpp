#pragma once

#include "mirror/util/text.hpp"

#include <memory>

namespace mirror::scan::shell {

struct Command;
using Commands = std::vector<Command>;

struct Part {
    enum class Kind { literal, variable, substitution };

    Part(Kind own_kind, std::string own_text, bool quoted = false);

    Kind kind;
    /// A variable's name, or the source of a substitution.
    std::string text;
    bool is_quoted;
    /// Of ${NAME:-OPERAND} and its kin.
    std::string operation;
    std::vector<Part> operand;
    Commands commands;
};

using Word = std::vector<Part>;

struct Command {
    enum class Kind {
        simple,
        array,    ///< NAME=(WORDS)
        pipeline, ///< Of the commands in `body`.
        test,     ///< `if`, `&&` and `||`, on the last of `condition`.
        choice,   ///< `case` on word 0. Each of `body` is an arm: a group, with its patterns as words.
        loop,     ///< `for NAME in WORDS`; with no name, a `while` on `condition`.
        group,
        subshell,
        function,
        unclosed, ///< A quote that swallowed the rest of the script.
    };

    Kind kind;
    int line;
    std::string name{};
    std::vector<Word> words{};
    Commands condition{};
    Commands body{};
    Commands otherwise{};
    /// The file after `>`.
    Word output{};
    /// A here-string or a here-document. It is shared, since a document is read after its command has been
    /// put away.
    std::shared_ptr<Word> input{};
};

/// Reads sh and bash. What is not understood is dropped.
Commands parse(std::string_view text, int first_line);

/// The word's text if it is all literal, and otherwise empty.
std::string literal_of(const Word& word);

} // namespace mirror::scan::shell
