#include "command_line.hpp"

#include "command.hpp"
#include "manual/help.hpp"
#include "mirror/util/error.hpp"
#include "output.hpp"
#include "parser.hpp"

#include <fmt/core.h>

namespace mirror::tool {
namespace {

/// Takes off the words before the command's name.
util::Strings take_leading_flags(util::Strings& words) {
    std::size_t count = 0;
    while (count < words.size() && words[count].starts_with('-')) {
        count += words[count] == "--store" && count + 1 < words.size() ? 2U : 1U;
    }
    const auto end = words.begin() + static_cast<std::ptrdiff_t>(count);
    util::Strings flags(words.begin(), end);
    words.erase(words.begin(), end);
    return flags;
}

/// Takes off the words after "--", which must never be read as ours.
util::Strings take_program(util::Strings& words) {
    const auto dashes = std::find(words.begin(), words.end(), "--");
    util::Strings program(dashes == words.end() ? dashes : dashes + 1, words.end());
    words.erase(dashes, words.end());
    return program;
}

Request parse_or_advise(const std::string& command, const Syntax& syntax, const util::Strings& words,
                        const std::string& advice) {
    try {
        return parse_words(command, syntax, words);
    } catch (const util::Error& error) {
        throw util::Error(error.what(), error.remedy().empty() ? advice : error.remedy() + "\n  " + advice,
                          util::Error::Kind::usage);
    }
}

/// Returns the command to run, or nothing if help was all that was wanted and has been given.
Command* choose_command(Catalog& catalog, util::Strings words) {
    const auto leading = take_leading_flags(words);
    const auto request = parse_or_advise("mirror", catalog.syntax, leading,
                                         "A command's flags go after its name. See `mirror --help`.");
    if (catalog.wants_version) {
        print_bytes(version_text());
        return nullptr;
    }
    if (words.empty() || (request == Request::help && !util::has(command_names(), words[0]))) {
        print_bytes(overview(catalog));
        if (request == Request::help) {
            return nullptr;
        }
        throw util::Error("name a command", "", util::Error::Kind::usage);
    }
    const auto& listing = catalog.find(words[0]);
    words.erase(words.begin());
    std::string advice;
    if (listing.command->runs_a_program()) {
        // Without the dashes, the program's own words are the likely mistake.
        advice = util::has(words, "--") ? "" : "The command to run goes after two dashes.\n  ";
        catalog.invocation.program = take_program(words);
    }
    advice += fmt::format("Usage: {}\n  `mirror {} --help` has its flags and examples.",
                          util::join(synopsis(listing), " "), listing.name);
    if (request == Request::help ||
        parse_or_advise("mirror " + listing.name, listing.syntax, words, advice) == Request::help) {
        print_bytes(help_for(listing));
        return nullptr;
    }
    return listing.command.get();
}

} // namespace

int run_command_line(util::Strings words) {
    Catalog catalog;
    Command* command = nullptr;
    try {
        command = choose_command(catalog, std::move(words));
        return command == nullptr ? k_exit_done : command->run(catalog.invocation);
    } catch (const std::exception& error) {
        print_error(util::describe(error));
        const auto* own = dynamic_cast<const util::Error*>(&error);
        if (own != nullptr && own->kind() == util::Error::Kind::usage) {
            return k_exit_usage;
        }
        return command != nullptr && command->runs_a_program() ? k_exit_own_failure : k_exit_failed;
    }
}

} // namespace mirror::tool
