#pragma once

#include "value.hpp"

#include <map>
#include <set>

namespace mirror::scan {

/// Values by name, as given with -D or in the environment.
using Definitions = std::map<std::string, std::string, std::less<>>;

/// A value other than its default for one of a build's options or environment variables.
struct Option {
    std::string name;
    std::string value;

    /// Takes what `str` gives.
    static Option parse(std::string_view text);
    /// NAME if it turns something on, and otherwise NAME=VALUE.
    std::string str() const;
    bool operator<(const Option& other) const {
        return std::tie(name, value) < std::tie(other.name, other.value);
    }
};

/// What a build is given from outside. It notes the options that the build turns out to have.
class Settings {
public:
    /// `platform` is one of model::known_platforms.
    Settings(const std::string& platform, Definitions given);

    bool is_windows() const { return m_is_windows; }
    /// As `uname -s` and `uname -m` give them, or their likes on Windows.
    std::string system() const { return m_is_windows ? "Windows" : "Linux"; }
    std::string machine() const { return m_is_windows ? "AMD64" : m_machine; }

    /// True for a name such as "llvm-aarch64.tar.xz", if it has another system or processor in it.
    bool is_for_another_platform(std::string_view name) const;

    /// The value of a variable that the source has not set.
    std::string variable(std::string_view name) const;
    /// From now on, variables that start with this are unknown, because the machine decides them.
    void leave_unknown(std::string_view prefix) { m_unknown_prefixes.insert(util::to_lower(prefix)); }

    /// `value` as a test sees it, with unset variables empty. The test would pass if one of them were
    /// `wanted`.
    Value tested(const Value& value, const std::optional<std::string>& wanted = "ON");
    void note_option(const std::string& name, const std::string& value);

    const Definitions chosen;
    /// Those of the dependencies' options too.
    std::set<std::string> option_names;
    /// Each of the project's own options with a line at which it matters, in the order in which they were
    /// met.
    std::vector<std::pair<Option, int>> options;
    /// The line that is being read.
    int line = 0;
    bool is_in_dependency = false;

private:
    bool m_is_windows;
    std::string m_machine;
    std::set<std::string> m_unknown_prefixes;
    std::set<std::pair<Option, int>> m_noted;
};

/// True for ON, 1, yes and the like; false for OFF, 0, no and the like; nothing for other text.
std::optional<bool> as_switch(std::string_view text);
/// OFF for ON, 1 for 0 and so on; nothing for other text.
std::optional<std::string> flipped(std::string_view text);

} // namespace mirror::scan
