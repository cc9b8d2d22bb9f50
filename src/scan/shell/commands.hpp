#pragma once

#include "readers.hpp"

// Shell commands: their syntax (syntax.cpp), and the expansion of their words (words.cpp).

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
    /// The operator and operand of an expansion such as ${NAME:-OPERAND}.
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
        unclosed, ///< A quote that is never closed.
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
    /// A here-string or here-document. The parser shares it, to fill in a document after the command's line.
    std::shared_ptr<Word> input{};
};

/// Reads sh and bash. What is not understood is dropped.
Commands parse(std::string_view text, int first_line);

/// The word's text if it is all literal, and otherwise empty.
std::string literal_of(const Word& word);

/// Separates the elements of an array, and the fields that an unquoted variable splits into.
constexpr char k_field_break = '\x1f';

/// A word with its variables replaced. With `splits`, unquoted white space becomes `k_field_break`.
Value expand(const Word& word, Scope& scope, bool splits = false);

std::vector<Words> expand_all(const std::vector<Word>& words, Scope& scope);

/// The condition for a simple command to succeed. It is known only for some forms of `test`.
Condition success_of(const std::vector<Word>& words, Scope& scope, const std::string& place);

/// The condition for `subject` to match one of the patterns of a `case`.
Condition matching(const Value& subject, const std::vector<Word>& patterns, const Scope& scope);

} // namespace mirror::scan::shell
