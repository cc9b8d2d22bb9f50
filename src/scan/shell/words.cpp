#include "commands.hpp"

#include <span>

namespace mirror::scan::shell {
namespace {

/// ${TEXT#PATTERN}, and the same with ##, % and %%.
std::string trimmed(const std::string& text, const std::string& operation, const std::string& pattern) {
    const bool from_start = operation[0] == '#';
    for (std::size_t i = 0; i <= text.size(); ++i) {
        const auto length = operation.size() == 2 ? text.size() - i : i;
        const auto cut = from_start ? length : text.size() - length;
        if (util::matches_glob(pattern, from_start ? text.substr(0, cut) : text.substr(cut))) {
            return from_start ? text.substr(cut) : text.substr(0, cut);
        }
    }
    return text;
}

std::string edited(const std::string& text, const Part& part, const std::string& operand) {
    constexpr std::size_t k_longest = 2048;
    const auto halves = util::cut(operand, "/");
    if (!is_known(text + operand) || part.operation.empty() || text.size() + operand.size() > k_longest) {
        return derived_hole(text, part.text);
    }
    if (part.operation[0] != '/') {
        return trimmed(text, part.operation, operand);
    }
    if (halves.before.empty() || halves.before.find_first_of("*?[#%") != std::string_view::npos) {
        return hole(part.text);
    }
    const auto around = util::cut(text, halves.before);
    return part.operation == "//" || !around.found
               ? replace_or_hole(text, halves.before, halves.after)
               : std::string(around.before).append(halves.after).append(around.after);
}

/// In a build, a variable that the script does not set is empty. It may be an option that takes `wanted`.
Value tested(const Value& value, const Scope& scope, const std::optional<std::string>& wanted) {
    return scope.settings() != nullptr ? scope.settings()->tested(value, wanted) : value;
}

Condition is_empty(const Value& value) {
    return Condition::over({value}, [](const auto& data) {
        return starts_with_hole(data[0].text) ? Condition::of({Assumption::that(data[0].text, "")})
                                              : Condition::constant(data[0].text.empty());
    });
}

Value expand_variable(const Part& part, Scope& scope) {
    std::string_view name = part.text;
    util::consume_suffix(name, "[@]");
    auto value = scope.get(name);
    if (part.operation.ends_with('?') || (part.operation.empty() && part.operand.empty())) {
        return value;
    }
    const auto operand = expand(part.operand, scope);
    if (!part.operation.ends_with('-') && !part.operation.ends_with('=')) {
        return combine({value, operand}, [&](const auto& data) {
            return text_value(edited(data[0].text, part, data[1].text));
        });
    }
    value = choose(is_empty(tested(value, scope, flipped(only_text(operand).value_or("")))), operand, value);
    if (part.operation.ends_with('=')) {
        scope.set(name, value);
    }
    return value;
}

/// $(echo WORD) and $(basename WORD) are all that can be worked out, and in a build $(uname) too.
Value expand_substitution(const Part& part, Scope& scope) {
    if (const auto* settings = scope.settings(); settings != nullptr && part.commands.size() == 1) {
        const auto line = util::join(mapped(part.commands[0].words, literal_of), " ");
        if (util::has({"uname", "uname -s", "uname -m", "uname -p", "arch"}, line)) {
            return text_value(line == "uname" || line == "uname -s" ? settings->system()
                                                                    : settings->machine());
        }
    }
    const auto* words =
        part.commands.size() == 1 && part.commands[0].words.size() == 2 ? &part.commands[0].words : nullptr;
    const auto program = words != nullptr ? literal_of(words->front()) : "";
    if (program != "echo" && program != "basename") {
        return hole_value(part.text);
    }
    return combine({expand(words->back(), scope)}, [&](const auto& data) {
        return text_value(data[0].text.substr(program == "echo" ? 0 : data[0].text.rfind('/') + 1));
    });
}

Value expand_part(const Part& part, Scope& scope) {
    if (part.kind == Part::Kind::literal) {
        return text_value(part.text);
    }
    return part.kind == Part::Kind::variable ? expand_variable(part, scope)
                                             : expand_substitution(part, scope);
}

Condition test(std::span<const Word> words, Scope& scope) {
    const auto literal = [&](std::size_t i) { return literal_of(words[i]); };
    if (words.size() == 1 || (words.size() == 2 && literal(0) == "-n")) {
        return !is_empty(tested(expand(words.back(), scope), scope, "1"));
    }
    if (words.size() == 2 && literal(0) == "-z") {
        return is_empty(tested(expand(words.back(), scope), scope, "1"));
    }
    if (words.size() == 3 && util::has({"=", "==", "!="}, literal(1)) && !util::contains(literal(2), "*")) {
        const auto right = tested(expand(words[2], scope), scope, std::nullopt);
        const auto equal = Condition::equal(tested(expand(words[0], scope), scope, only_text(right)), right);
        return literal(1) == "!=" ? !equal : equal;
    }
    auto values = mapped(words, [&](const auto& word) { return expand(word, scope); });
    const bool tests_file = words.size() == 2 && util::has({"-e", "-f", "-d", "-s", "-x"}, literal(0));
    return Condition::over({concatenate(std::move(values))}, [&](const auto& data) {
        return tests_file ? Condition::unlikely(data[0].text) : Condition::opaque(data[0].text);
    });
}

} // namespace

Value expand(const Word& word, Scope& scope, bool splits) {
    std::vector<Value> pieces;
    for (const auto& part : word) {
        auto& piece = pieces.emplace_back(expand_part(part, scope));
        for (auto& one : piece) {
            if (auto& text = one.datum.text; splits && !part.is_quoted) {
                std::ranges::replace_if(
                    text, [](char c) { return c == ' ' || c == '\t' || c == '\n'; }, k_field_break);
            }
        }
    }
    return pieces.size() == 1 ? pieces[0] : concatenate(std::move(pieces));
}

std::vector<Words> expand_all(const std::vector<Word>& words, Scope& scope) {
    auto values = mapped(words, [&](const auto& word) { return expand(word, scope, true); });
    std::vector<Words> ways;
    for (auto& combination : combinations(std::move(values))) {
        auto& fields = ways.emplace_back(Words{std::move(combination.guard), {}}).words;
        for (std::size_t i = 0; i < words.size(); ++i) {
            const bool keeps_empty = words[i].size() <= 2 && !words[i].empty() && words[i].back().is_quoted &&
                                     !words[i].back().text.ends_with("@]") && words[i].back().text != "@";
            for (const auto field : util::split(combination.data[i].text, k_field_break)) {
                if (!field.empty() || keeps_empty) {
                    fields.emplace_back(field);
                }
            }
        }
    }
    return ways;
}

Condition success_of(const std::vector<Word>& words, Scope& scope, const std::string& place) {
    const auto program = words.empty() ? "" : literal_of(words[0]);
    const std::size_t closing = program == "test" ? 0 : 1;
    if (words.size() < 2 + closing || !util::has({"test", "[", "[["}, program)) {
        return Condition::opaque(place);
    }
    const auto operands = std::span(words).subspan(1, words.size() - 1 - closing);
    return literal_of(operands[0]) == "!" ? !test(operands.subspan(1), scope) : test(operands, scope);
}

Condition matching(const Value& subject, const std::vector<Word>& patterns, const Scope& scope) {
    const auto wanted = patterns.empty() ? std::nullopt : std::optional(literal_of(patterns[0]));
    return Condition::over({tested(subject, scope, wanted)}, [&](const auto& data) {
        const auto& text = data[0].text;
        auto any = Condition::constant(false);
        for (const auto& word : patterns) {
            const auto pattern = literal_of(word);
            const bool is_computable = pattern == "*" || (is_known(text) && !pattern.empty());
            any = either(any, is_computable ? Condition::constant(util::matches_glob(pattern, text))
                                            : Condition::of({Assumption::that(text, pattern)}));
        }
        return any;
    });
}

} // namespace mirror::scan::shell
