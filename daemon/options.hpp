#pragma once

#include "settings.hpp"

#include <span>

namespace mirror::daemon {

/// A setting, which is both a flag and a key of the configuration file.
struct Option {
    /// A key may also have underscores for its hyphens.
    const char* name;
    const char* value_name;
    const char* help;
    bool is_list;
    /// Takes one value. A path in it is relative to `folder`. Throws an Error that says what is wrong with
    /// it.
    void (*apply)(Settings& settings, const std::string& value, const util::Path& folder);
};

std::span<const Option> options();

} // namespace mirror::daemon
