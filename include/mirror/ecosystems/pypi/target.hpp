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

/// The wheel platform tags that `platform` can run, the most portable first.
util::Strings platform_tags(std::string_view platform);

/// Which of one release's `filenames` the target needs: the most portable wheel that fits (one for each
/// Python, if the target names none), or else a source distribution. Empty if there is neither.
util::Strings choose_files(const util::Strings& filenames, const Target& target);

/// The machine that pip or uv describes in its User-Agent. A field is empty if the client does not give it,
/// or if manifests have no name for its value.
Target target_of_client(std::string_view user_agent);

} // namespace mirror::ecosystems::pypi
