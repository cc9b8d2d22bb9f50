#pragma once

#include "mirror/client/isolate/system_files.hpp"

// The helper that makes the namespaces and then becomes the program. It is a process of its own because one
// with threads cannot make a user namespace.
namespace mirror::isolate {

constexpr std::string_view k_entry_flag = "--internal-enter";

struct Entry {
    /// The descriptor of its end of a Channel.
    int channel;
    std::uint16_t proxy_port;
    std::vector<Cover> covers;
    util::Strings program;

    /// Those that follow the flag.
    util::Strings to_arguments() const;
    static std::optional<Entry> from_arguments(const util::Strings& arguments);
};

/// Returns only if the program was not started.
void enter(const Entry& entry);

} // namespace mirror::isolate
