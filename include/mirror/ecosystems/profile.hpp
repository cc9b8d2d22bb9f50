#pragma once

#include "mirror/util/file.hpp"

#include <map>

namespace mirror::util {
class TomlTable;
} // namespace mirror::util

namespace mirror::ecosystems {

/// Where a machine's apt gets packages.
struct AptSources {
    /// In the one-line form of sources.list.
    util::Strings lines{};
    /// The content of each keyring, by its path on that machine.
    std::map<std::string, std::string> keys{};
    /// The paths of the keyrings for sources that name none.
    util::Strings trusted{};
    /// Those that apt fetches indexes for, beside the machine's own.
    util::Strings foreign_architectures{};
    /// The lines of its pins, as in /etc/apt/preferences. A lone dot ends a paragraph.
    util::Strings preferences{};
    /// The installed packages that need exact versions of others, and so are upgraded with them. Each is
    /// NAME=VERSION, followed by those others in the same form.
    util::Strings lockstep{};

    static bool is_lockstep_line(std::string_view line);
};

/// The machine that a pack is for. What is not known is empty.
struct Profile {
    std::string platform{};
    /// Such as "2.31".
    std::string glibc{};
    /// Such as "3.8", with the default one first.
    util::Strings python{};
    /// The newest CUDA that the driver supports. It is set, and empty, for a machine with no driver.
    std::optional<std::string> cuda{};
    AptSources apt{};

    static Profile read(const util::Path& file);
    std::string to_toml() const;
};

/// True for a major and a minor version, such as "3.8".
bool is_minor_version(std::string_view text);
/// "3.8" for "3.8.10"; empty unless the text starts with two numbers.
std::string minor_version_of(std::string_view text);
/// An entry's key "python".
util::Strings read_python_versions(const util::TomlTable& table);

} // namespace mirror::ecosystems
