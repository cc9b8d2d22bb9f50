#include "syntax.hpp"

#include "mirror/util/error.hpp"
#include "mirror/util/spelling.hpp"

#include <fmt/core.h>

#include <cstdlib>

namespace mirror::tool {
namespace {

constexpr std::uint64_t k_largest_count = 256;

/// Works out what to offer from what the value is called.
void infer_offer(Argument& argument) {
    if (argument.name == "--snapshot") {
        argument.offer = Argument::Offer::snapshots;
    }
    for (const auto word : util::split(argument.is_positional() ? argument.name : argument.value, '|')) {
        if (util::has({"FILE", "BUNDLE", "MANIFEST", "INVENTORY", "KEY", "PUB"}, word)) {
            argument.offer = Argument::Offer::files;
        } else if (word == "DIR" || word == "FOLDER") {
            argument.offer = Argument::Offer::folders;
        } else if (!word.empty() && word == util::to_lower(word)) {
            argument.choices.emplace_back(word);
        }
    }
}

} // namespace

Argument& Syntax::append(const std::string& name, const std::string& value, const std::string& help,
                         Presence presence) {
    const auto forms = util::cut(name, ",");
    auto& argument = m_arguments.emplace_back(Argument{.name = std::string(forms.found ? forms.after : name),
                                                       .letter = std::string(forms.found ? forms.before : ""),
                                                       .value = value,
                                                       .help = help,
                                                       .is_required = presence == Presence::required});
    infer_offer(argument);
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
    auto& argument = append(name, "N", fmt::format("{} [{}]", help, target));
    argument.take = [&target, flag = argument.name](const std::string& text) {
        char* end = nullptr;
        const auto count = std::strtoull(text.c_str(), &end, 0);
        if (*end != '\0' || count < 1 || count > k_largest_count) {
            throw util::Error(
                fmt::format(R"({} takes a number from 1 to {}, not "{}")", flag, k_largest_count, text), "",
                util::Error::Kind::usage);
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
            throw util::Error(
                fmt::format(R"({} cannot be "{}"{})", flag, text, util::did_you_mean(text, choices)),
                fmt::format("Choose from: {}.", util::join(choices, ", ")), util::Error::Kind::usage);
        }
        target = text;
    };
}

void Syntax::add_flag(const std::string& name, bool& target, const std::string& help) {
    append(name, "", help).is_set = &target;
}

void Syntax::add_json_flag(bool& target) {
    add_flag("--json", target, "Print one JSON object");
}

void Syntax::add_examples(const util::Strings& examples) {
    m_examples.insert(m_examples.end(), examples.begin(), examples.end());
}

void Syntax::add_details(const std::string& text) {
    m_details = text;
}

void Syntax::offer(Argument::Offer what) {
    m_arguments.back().offer = what;
}

void Syntax::offer(const util::Strings& choices) {
    m_arguments.back().choices = choices;
}

} // namespace mirror::tool
