#pragma once

#include "mirror/ecosystems/pypi/distribution.hpp"

namespace mirror::ecosystems::pypi {

/// A machine and a Python that packages are wanted for.
struct Target {
    std::string platform; ///< As manifests name it, such as "linux-x86_64".
    std::string python;   ///< Such as "3.8"; empty for every version.
    std::string glibc{};  ///< Such as "2.31"; empty if it is not known.
    /// The machine may have this Python, or another of its list. What cannot be had for it is no failure.
    bool is_guess = false;
    /// Nothing suggests that the machine has it.
    bool is_unlikely = false;

    std::string describe() const;
    // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the generated "!= 0" for a pointer
    auto operator<=>(const Target&) const = default;
};

/// One platform, with each Python that may be used there. The likeliest comes first.
using Targets = std::vector<Target>;

/// The wheel platform tags that the target can run, the most portable first.
util::Strings platform_tags(const Target& target);

/// Who picks among a release's files on the target.
enum class Picker {
    /// A client that sees only what is packed. If the glibc is not known, it gets the most portable wheel.
    index,
    /// A client that has all of them in its lock, and so needs the best for any glibc that it may have.
    lock,
};

/// Which of one release's `filenames` the target needs: the wheel that pip would pick (one for each Python,
/// if the target names none), or else a source distribution. Empty if there is neither.
util::Strings choose_files(const util::Strings& filenames, const Target& target,
                           Picker picker = Picker::index);

/// The same for several Pythons, with the ones that need each file. A source distribution is taken for an
/// unlikely Python only if no wheel fits any. `usable` gives the files for one target.
std::map<std::string, Targets> choose_for_each(const std::function<util::Strings(const Target&)>& usable,
                                               const Targets& targets, Picker picker);

/// The machine that pip or uv describes in its User-Agent. A field is empty if the client does not give it,
/// or if manifests have no name for its value.
Target target_of_client(std::string_view user_agent);

} // namespace mirror::ecosystems::pypi
