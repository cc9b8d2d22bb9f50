#pragma once

#include "mirror/ecosystems/pypi/distribution.hpp"

namespace mirror::ecosystems::pypi {

/// A machine that packages are wanted for.
struct Target {
    std::string platform; ///< As manifests name it, such as "linux-x86_64".
    std::string python;   ///< Such as "3.8"; empty for every version.
};

/// True for a major and a minor version, such as "3.8".
bool is_python_version(std::string_view text);

/// The wheel platform tags that `platform` can run, those that ask least of the machine first.
util::Strings platform_tags(std::string_view platform);

/// Which of one release's `filenames` the target needs: the most portable wheel that fits (one for each
/// Python, if the target names none), or else a source distribution. Empty if there is neither.
util::Strings choose_files(const util::Strings& filenames, const Target& target);

} // namespace mirror::ecosystems::pypi
