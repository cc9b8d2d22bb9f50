#pragma once

#include "mirror/model/package.hpp"
#include "mirror/util/file.hpp"
#include "mirror/util/text.hpp"

namespace mirror::ecosystems::pypi {

/// The name of this ecosystem's row.
constexpr const char* k_name = "pypi";
/// The only attribute that Python packages have.
constexpr const char* k_requires_python = "requires_python";

/// `filename` is that of a wheel or a source distribution.
model::Package make_package(const std::string& filename, const std::string& requires_python);

/// A project's name as PEP 503 compares it.
std::string normalize_project(std::string_view name);

/// What the name of a wheel or a source distribution says.
struct Filename {
    std::string project; ///< Normalised.
    std::string version;
    // Compatibility tags, all empty for a source distribution.
    util::Strings pythons;
    util::Strings abis;
    util::Strings platforms;

    static std::optional<Filename> parse(std::string_view filename);
    bool is_wheel() const { return !pythons.empty(); }
};

/// A requirement of the form name==version.
struct ExactPin {
    std::string project; ///< Normalised.
    std::string version;

    static std::optional<ExactPin> parse(std::string_view requirement);
    bool matches(const Filename& file) const;
};

/// Describes the file if it is a Python package. A wheel is known by its name; a source
/// distribution must also hold a PKG-INFO, since any tarball may be called NAME-1.0.tar.gz.
std::optional<model::Package> identify(const std::string& filename, const util::FileSlice& content);

} // namespace mirror::ecosystems::pypi
