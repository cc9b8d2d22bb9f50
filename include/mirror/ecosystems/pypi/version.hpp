#pragma once

#include "mirror/util/text.hpp"

#include <compare>
#include <variant>

namespace mirror::ecosystems::pypi {

/// A version as PEP 440 orders it.
class Version {
public:
    static std::optional<Version> parse(std::string_view text);

    /// True if it meets a list such as ">=3.8, !=3.9.*". A clause that is not valid counts as met.
    bool satisfies(std::string_view specifiers) const;

    // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the generated "!= 0" for a pointer
    auto operator<=>(const Version&) const = default;

private:
    using Numbers = std::vector<std::uint64_t>;

    bool meets(std::string_view comparison, std::string_view operand) const;
    bool starts_with(const Numbers& prefix) const;

    // In the order of their weight.
    std::uint64_t m_epoch = 0;
    /// Without final zeros.
    Numbers m_release;
    /// The kind and number of a pre-release, then the post-release and the development release.
    Numbers m_suffixes;
    /// A number sorts after a word.
    std::vector<std::variant<std::string, std::uint64_t>> m_local;
};

/// True if the two spell one version. `allows_local` lets `candidate` add a local version, as "==" does.
bool is_same_version(std::string_view wanted, std::string_view candidate, bool allows_local);

/// Poetry's constraint, such as "^1.2", as specifiers. There are none for one with alternatives.
std::string poetry_specifiers(std::string_view constraint);

/// True if some release of a Python such as "3.8" meets the specifiers.
bool allows_python(std::string_view specifiers, const std::string& python);

} // namespace mirror::ecosystems::pypi
