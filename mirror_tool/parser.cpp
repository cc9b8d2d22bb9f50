#include "parser.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/util/error.hpp"
#include "mirror/util/spelling.hpp"

#include <CLI/CLI.hpp>
#include <fmt/core.h>

// CLI11 only sorts the words. What is wrong with them is judged here, so as to say it plainly.
namespace mirror::tool {
namespace {

util::Error mistake(const std::string& message, const std::string& remedy = "") {
    return util::Error(message, remedy, util::Error::Kind::usage);
}

void register_argument(CLI::App& app, const Argument& argument, util::Strings& values) {
    const auto names = argument.letter.empty() ? argument.name : argument.letter + ',' + argument.name;
    if (argument.is_set != nullptr) {
        app.add_flag(names, *argument.is_set);
    } else if (argument.is_positional() && !argument.is_repeatable) {
        app.add_option_function<std::string>(names, [&values](const auto& text) { values.push_back(text); });
    } else {
        // An option takes one value each time, or it would swallow the positional arguments after it.
        app.add_option(names, values)->allow_extra_args(argument.is_positional());
    }
}

/// CLI11 fails only for a value that is missing at the end, or is given to a flag that takes none.
util::Error misplaced_value(const Syntax& syntax, const util::Strings& words, const CLI::ParseError& error) {
    for (const auto& argument : syntax.arguments()) {
        const auto has_value = [&](const auto& word) { return word.starts_with(argument.name + '='); };
        if (argument.is_set != nullptr && std::any_of(words.begin(), words.end(), has_value)) {
            return mistake(argument.name + " takes no value");
        }
        if (argument.is_set == nullptr &&
            util::has({argument.name, argument.name + '=', argument.letter}, words.back())) {
            return mistake(fmt::format("{0} needs a value: {0} {1}", argument.name, argument.value));
        }
    }
    return mistake(error.what());
}

void refuse_strays(const std::string& command, const Syntax& syntax, util::Strings strays) {
    std::erase(strays, "--");
    util::Strings flags = {"--help"};
    for (const auto& argument : syntax.arguments()) {
        if (!argument.is_positional()) {
            flags.push_back(argument.name);
        }
    }
    // A flag comes first, since its value is a stray too.
    for (const auto& word : strays) {
        if (word.starts_with('-') && word != "-") {
            const auto flag = util::cut(word, "=").before;
            throw mistake(
                fmt::format("`{}` has no flag {}{}", command, flag, util::did_you_mean(flag, flags)));
        }
    }
    if (!strays.empty()) {
        const auto suggestion = util::did_you_mean("--" + strays[0], flags);
        throw mistake(fmt::format(R"(`{}` does not expect "{}"{})", command, address::redact_text(strays[0]),
                                  suggestion),
                      suggestion.empty() ? syntax.stray_remedy() : "");
    }
}

void deliver(const std::string& command, const Argument& argument, const util::Strings& values) {
    if (argument.is_required && values.empty()) {
        const auto& name = argument.letter.empty() ? argument.name : argument.letter;
        throw util::Error(fmt::format("`{}` needs {}", command, util::trim(name + ' ' + argument.value)),
                          fmt::format("{}: {}.", name, argument.help), util::Error::Kind::usage);
    }
    if (!argument.is_repeatable && values.size() > 1) {
        throw mistake(argument.name + " can be given only once");
    }
    for (const auto& value : values) {
        argument.take(value);
    }
}

} // namespace

Request parse_words(const std::string& command, const Syntax& syntax, const util::Strings& words) {
    const auto& arguments = syntax.arguments();
    std::vector<util::Strings> values(arguments.size());
    CLI::App app;
    app.allow_extras();
    for (std::size_t i = 0; i < arguments.size(); ++i) {
        register_argument(app, arguments[i], values[i]);
    }
    try {
        app.parse(util::Strings(words.rbegin(), words.rend()));
    } catch (const CLI::CallForHelp&) {
        return Request::help;
    } catch (const CLI::ParseError& error) {
        throw misplaced_value(syntax, words, error);
    }
    refuse_strays(command, syntax, app.remaining());
    for (std::size_t i = 0; i < arguments.size(); ++i) {
        deliver(command, arguments[i], values[i]);
    }
    return Request::run;
}

} // namespace mirror::tool
