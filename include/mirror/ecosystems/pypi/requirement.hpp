#pragma once

#include "mirror/ecosystems/pypi/target.hpp"
#include "mirror/util/digest.hpp"

namespace mirror::ecosystems::pypi {

/// A requirement as PEP 508 has it, or as pip takes it: a bare URL or path, and with --hash options.
struct Requirement {
    /// Normalised. Empty for a bare URL or path.
    std::string project;
    util::Strings extras{};
    std::string specifiers{};
    /// A URL or a path.
    std::string location{};
    std::string marker{};
    /// Each is "ALGORITHM:HEX", and the file must match one.
    util::Strings hashes{};

    static std::optional<Requirement> parse(std::string_view text);
    /// The version after "==", if that is all that it specifies.
    std::optional<std::string> pinned_version() const;
    /// The name, the extras and the specifiers.
    std::string str() const;
};

/// True if the environment marker can hold on the target, with these extras. An empty one always does. What
/// is not known of the target counts as a match. With no `extras`, so does any test of extras or groups.
/// Throws if the marker is not valid.
bool may_apply(std::string_view marker, const Target& target,
               const std::optional<util::Strings>& extras = {});

/// One statement of a requirements file, without its comment.
struct RequirementsLine {
    int number;
    /// The long form, such as "--requirement"; empty for a requirement.
    std::string option;
    std::string value;
};

std::vector<RequirementsLine> parse_requirements_file(std::string_view text);

/// A location such as "git+https://host/repo@v1#subdirectory=lib", taken apart.
struct Location {
    /// Without "git+", the ref and the fragment.
    std::string url;
    bool is_git = false;
    std::string ref{};
    std::string subdirectory{};
    util::Digests pins{};

    static Location parse(std::string_view text);
};

} // namespace mirror::ecosystems::pypi
