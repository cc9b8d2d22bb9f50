#pragma once

#include "mirror/util/file.hpp"
#include "mirror/util/text.hpp"

#include <initializer_list>

namespace mirror::util {

/// A set of environment variables, held by value so that no thread changes the process's own.
class Environment {
public:
    static Environment current();

    /// Empty if unset.
    std::string get(std::string_view name) const;
    /// The first of `names` that is set and not empty.
    std::string first_of(std::initializer_list<std::string_view> names) const;
    void set(std::string_view name, std::string_view value);
    /// Sets it, unless it has a value or `value` is empty.
    void set_default(std::string_view name, std::string_view value);
    void unset(std::string_view name);

    /// Each variable as NAME=VALUE.
    const Strings& entries() const { return m_entries; }

    /// Looks the program up on PATH. A name with a slash is returned as it is.
    std::optional<Path> find_program(std::string_view name) const;

    /// The folder in `variable` (XDG_DATA_HOME, say), or else `fallback` under the home folder.
    Path user_folder(std::string_view variable, const Path& fallback) const;

private:
    Strings m_entries;
};

} // namespace mirror::util
