#include "settings.hpp"

#include <array>

namespace mirror::scan {
namespace {

constexpr std::array<std::pair<std::string_view, std::string_view>, 5> k_switches = {
    {{"on", "off"}, {"1", "0"}, {"true", "false"}, {"yes", "no"}, {"y", "n"}}};

/// A variable may be tested as a switch and yet be meant to hold a version, so ON must not get into a URL.
Definitions as_switches(Definitions given) {
    for (auto& [name, value] : given) {
        value += as_switch(value).value_or(false) ? unset_hole(name) : "";
    }
    return given;
}

} // namespace

std::optional<bool> as_switch(std::string_view text) {
    for (const auto& [on, off] : k_switches) {
        if (util::equal_ignoring_case(text, on) || util::equal_ignoring_case(text, off)) {
            return util::equal_ignoring_case(text, on);
        }
    }
    return std::nullopt;
}

std::optional<std::string> flipped(std::string_view text) {
    for (const auto& [on, off] : k_switches) {
        if (util::equal_ignoring_case(text, on) || util::equal_ignoring_case(text, off)) {
            const std::string other(util::equal_ignoring_case(text, on) ? off : on);
            return util::to_lower(text) == text ? other : util::to_upper(other);
        }
    }
    return std::nullopt;
}

Option Option::parse(std::string_view text) {
    const auto halves = util::cut(text, "=");
    return {std::string(halves.before), std::string(halves.found ? halves.after : "ON")};
}

std::string Option::str() const {
    return as_switch(value).value_or(false) ? name : name + '=' + value;
}

Settings::Settings(const std::string& platform, Definitions given)
    : chosen(as_switches(std::move(given))), m_is_windows(platform.starts_with("windows")),
      m_machine(util::cut(platform, "-").after) {}

bool Settings::is_for_another_platform(std::string_view name) const {
    const bool is_arm = mentions(name, {"aarch64", "arm64"});
    const bool is_x86 = mentions(name, {"x86_64", "x86-64", "amd64", "x64"});
    const bool is_other_system =
        mentions(name, {"macos", "darwin"}) ||
        (m_is_windows ? mentions(name, {"linux"}) : mentions(name, {"windows", "win64"}));
    return is_other_system || (is_arm != is_x86 && is_arm != (m_machine == "aarch64"));
}

std::string Settings::variable(std::string_view name) const {
    if (util::consume_prefix(name, "ENV{")) {
        util::consume_suffix(name, "}");
    }
    if (const auto value = chosen.find(name); value != chosen.end()) {
        return value->second;
    }
    const auto lower = util::to_lower(name);
    bool is_unknown = lower.ends_with("_found") || lower.ends_with("_executable") ||
                      util::has({"HOME", "PATH", "PWD", "USER", "USERPROFILE"}, name);
    for (auto end = lower.find('_'); end != std::string::npos; end = lower.find('_', end + 1)) {
        is_unknown |= m_unknown_prefixes.contains(lower.substr(0, end));
    }
    return is_unknown ? hole(name) : unset_hole(name);
}

Value Settings::tested(const Value& value, const std::optional<std::string>& wanted) {
    auto result = value;
    for (auto& one : result) {
        const bool is_option = wanted && is_unset(one.datum.text);
        util::Strings names;
        one.datum.text = without_unset(one.datum.text, &names);
        if (is_option) {
            note_option(names[0], *wanted);
        }
    }
    return result;
}

void Settings::note_option(const std::string& name, const std::string& value) {
    const bool can_be_given =
        util::is_word(name, "_-.") && !util::is_digit(name[0]) && util::is_word(value, "_-.");
    if (!can_be_given) {
        return;
    }
    option_names.insert(name);
    if (std::pair noted(Option{name, value}, line); !is_in_dependency && m_noted.insert(noted).second) {
        options.push_back(std::move(noted));
    }
}

} // namespace mirror::scan
