#include "arguments.hpp"

#include "cursor.hpp"

#include <utility>

namespace mirror::scan::cmake {
namespace {

using Form = Argument::Form;

/// Reads to the end, or with a `depth` to the brace that closes a variable's name.
Value expand_from(Cursor& cursor, const Scope& scope, int depth) {
    constexpr int k_deepest = 16;
    std::vector<Value> pieces;
    std::string literal;
    while (!cursor.at_end() && !(depth > 0 && cursor.skip("}"))) {
        const bool is_external = cursor.skip("$ENV{");
        if (depth < k_deepest && (is_external || cursor.skip("${") || cursor.skip("$CACHE{"))) {
            pieces.push_back(text_value(std::exchange(literal, {})));
            pieces.push_back(combine({expand_from(cursor, scope, depth + 1)}, [&](const auto& name) {
                const auto& text = name[0].text;
                return is_external || !is_known(text)
                           ? text_value(derived_hole(text, is_external ? "ENV " + text : text))
                           : scope.get(text);
            }));
        } else if (cursor.skip("\\n")) {
            literal += '\n';
        } else if (!cursor.skip("\\\n")) {
            cursor.skip("\\");
            literal += cursor.take();
        }
    }
    pieces.push_back(text_value(std::move(literal)));
    return pieces.size() == 1 ? pieces[0] : concatenate(std::move(pieces));
}

} // namespace

Value expand(const Argument& argument, const Scope& scope) {
    Cursor cursor(argument.text);
    return argument.form == Form::bracket ? text_value(argument.text) : expand_from(cursor, scope, 0);
}

std::vector<Words> expand_all(const std::vector<Argument>& arguments, const Scope& scope,
                              const std::vector<Value>& extra) {
    std::vector<Value> values;
    values.reserve(arguments.size() + extra.size());
    for (const auto& argument : arguments) {
        values.push_back(expand(argument, scope));
    }
    values.insert(values.end(), extra.begin(), extra.end());

    std::vector<Words> ways;
    for (auto& combination : combinations(std::move(values))) {
        auto& words = ways.emplace_back(Words{std::move(combination.guard), {}}).words;
        for (std::size_t i = 0; i < combination.data.size(); ++i) {
            auto& text = combination.data[i].text;
            if (i < arguments.size() && arguments[i].form == Form::unquoted) {
                std::ranges::move(elements_of(text), std::back_inserter(words));
            } else {
                words.push_back(std::move(text));
            }
        }
    }
    return ways;
}

util::Strings elements_of(std::string_view list) {
    auto pieces = util::split(list, ';');
    std::erase(pieces, std::string_view());
    return {pieces.begin(), pieces.end()};
}

} // namespace mirror::scan::cmake
