#include "parser.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/util/text.hpp"

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include <cstdlib>

// CLI11 only assigns words to arguments. This file validates them, so that the error messages are our own.
namespace mirror::tool {
namespace {

constexpr std::uint64_t k_largest_count = 256;

/// Infers the shell completion from the placeholder, such as FILE or "text|json".
void infer_completion(Argument& argument) {
    if (argument.name == "--snapshot") {
        argument.completion = Argument::Completion::snapshots;
    }
    for (const auto word : util::split(argument.is_positional() ? argument.name : argument.value, '|')) {
        if (util::has({"FILE", "BUNDLE", "MANIFEST", "INVENTORY", "KEY", "PUB"}, word)) {
            argument.completion = Argument::Completion::files;
        } else if (word == "DIR" || word == "FOLDER") {
            argument.completion = Argument::Completion::folders;
        } else if (!word.empty() && word == util::to_lower(word)) {
            argument.choices.emplace_back(word);
        }
    }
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
    for (const auto& argument : syntax.arguments) {
        const auto has_value = [&](const auto& word) { return word.starts_with(argument.name + '='); };
        if (argument.is_set != nullptr && std::ranges::any_of(words, has_value)) {
            const auto flags = syntax.flag_names();
            const auto other = std::ranges::find_if(flags, has_value);
            return usage_error(argument.name + " takes no value",
                               other == flags.end() ? ""
                                                    : fmt::format("Write {} or {}.", argument.name, *other));
        }
        if (argument.is_set == nullptr &&
            util::has({argument.name, argument.name + '=', argument.letter}, words.back())) {
            return usage_error(fmt::format("{0} needs a value: {0} {1}", argument.name, argument.value));
        }
    }
    return usage_error(error.what());
}

void reject_unexpected(const std::string& command, const Syntax& syntax, util::Strings unexpected) {
    std::erase(unexpected, "--");
    auto flags = syntax.flag_names();
    flags.insert(flags.begin(), "--help");
    // Report an unknown flag first, because its value is also left over.
    for (const auto& word : unexpected) {
        if (word.starts_with('-') && word != "-") {
            const auto flag = util::cut(word, "=").before;
            const auto remedy = syntax.missing_flag_remedies.find(std::string(flag));
            const auto problem = fmt::format("`{}` has no flag {}", command, flag);
            throw remedy != syntax.missing_flag_remedies.end()
                ? usage_error(problem, remedy->second)
                : usage_error(problem + util::did_you_mean(flag, flags));
        }
    }
    if (!unexpected.empty()) {
        const auto suggestion = util::did_you_mean("--" + unexpected[0], flags);
        throw usage_error(fmt::format(R"(`{}` does not expect "{}"{})", command,
                                      address::redact_text(unexpected[0]), suggestion),
                          suggestion.empty() ? syntax.unexpected_remedy : "");
    }
}

void assign_values(const std::string& command, const Argument& argument, const util::Strings& values) {
    if (argument.is_required && values.empty()) {
        const auto& name = argument.letter.empty() ? argument.name : argument.letter;
        throw usage_error(fmt::format("`{}` needs {}", command, util::trim(name + ' ' + argument.value)),
                          fmt::format("{}: {}.", name, argument.help));
    }
    if (!argument.is_repeatable && values.size() > 1) {
        throw usage_error(argument.name + " can be given only once");
    }
    for (const auto& value : values) {
        argument.take(value);
    }
}

} // namespace

Argument& Syntax::append(const std::string& name, const std::string& value, const std::string& help,
                         Presence presence) {
    const auto forms = util::cut(name, ",");
    auto& argument = arguments.emplace_back(Argument{.name = std::string(forms.found ? forms.after : name),
                                                     .letter = std::string(forms.found ? forms.before : ""),
                                                     .value = value,
                                                     .help = help,
                                                     .is_required = presence == Presence::required});
    infer_completion(argument);
    return argument;
}

void Syntax::add(const std::string& name, const std::string& value, std::string& target,
                 const std::string& help, Presence presence) {
    append(name, value, help, presence).take = [&target](const std::string& text) { target = text; };
}

void Syntax::add(const std::string& name, const std::string& value, std::optional<std::string>& target,
                 const std::string& help) {
    append(name, value, help).take = [&target](const std::string& text) { target = text; };
}

void Syntax::add(const std::string& name, const std::string& value, util::Strings& target,
                 const std::string& help, Presence presence) {
    auto& argument = append(name, value, help, presence);
    argument.is_repeatable = true;
    argument.take = [&target](const std::string& text) { target.push_back(text); };
}

void Syntax::add_count(const std::string& name, std::size_t& target, const std::string& help) {
    auto& argument = append(name, "N", help);
    argument.take = [&target, flag = argument.name](const std::string& text) {
        char* end = nullptr;
        const auto count = std::strtoull(text.c_str(), &end, 0);
        if (*end != '\0' || count < 1 || count > k_largest_count) {
            throw usage_error(
                fmt::format(R"({} takes a number from 1 to {}, not "{}")", flag, k_largest_count, text));
        }
        target = count;
    };
}

void Syntax::add_choice(const std::string& name, std::string& target, const util::Strings& choices,
                        const std::string& help) {
    auto& argument =
        append(name, util::join(choices, "|"), target.empty() ? help : fmt::format("{} [{}]", help, target));
    argument.choices = choices;
    argument.take = [&target, choices, flag = argument.name](const std::string& text) {
        if (!util::has(choices, text)) {
            throw usage_error(
                fmt::format(R"({} cannot be "{}"{})", flag, text, util::did_you_mean(text, choices)),
                fmt::format("Choose from: {}.", util::join(choices, ", ")));
        }
        target = text;
    };
}

void Syntax::add_flag(const std::string& name, bool& target, const std::string& help) {
    append(name, "", help).is_set = &target;
}

util::Strings Syntax::flag_names() const {
    util::Strings names;
    for (const auto& argument : arguments) {
        if (!argument.is_positional()) {
            names.push_back(argument.name);
        }
    }
    return names;
}

Request parse_words(const std::string& command, const Syntax& syntax, util::Strings words) {
    const auto& arguments = syntax.arguments;
    std::vector<util::Strings> values(arguments.size());
    CLI::App app;
    app.allow_extras();
    for (std::size_t i = 0; i < arguments.size(); ++i) {
        if (util::contains(arguments[i].name, "=")) { // CLI11 has no such names.
            *arguments[i].is_set = std::erase(words, arguments[i].name) > 0;
        } else {
            register_argument(app, arguments[i], values[i]);
        }
    }
    try {
        app.parse(util::Strings(words.rbegin(), words.rend()));
    } catch (const CLI::CallForHelp&) {
        return Request::help;
    } catch (const CLI::ParseError& error) {
        throw misplaced_value(syntax, words, error);
    }
    reject_unexpected(command, syntax, app.remaining());
    for (std::size_t i = 0; i < arguments.size(); ++i) {
        assign_values(command, arguments[i], values[i]);
    }
    return Request::run;
}

} // namespace mirror::tool
