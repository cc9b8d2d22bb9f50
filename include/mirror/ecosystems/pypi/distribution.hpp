#pragma once

#include "mirror/model/package.hpp"
#include "mirror/util/file.hpp"
#include "mirror/util/url.hpp"

namespace mirror::ecosystems::pypi {

/// The name of this ecosystem's row.
constexpr const char* k_name = "pypi";
// The attributes of a Python package.
constexpr const char* k_requires_python = "requires_python";
constexpr const char* k_upload_time = "upload_time";
/// The reason, or `k_no_reason`.
constexpr const char* k_yanked = "yanked";
constexpr const char* k_no_reason = "true";

/// `filename` is that of a wheel or a source distribution.
model::Package make_package(const std::string& filename, std::map<std::string, std::string> attributes = {});

inline bool is_wheel(std::string_view filename) {
    return filename.ends_with(".whl");
}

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
    std::string build{};

    static std::optional<Filename> parse(std::string_view filename);
    bool is_wheel() const { return !pythons.empty(); }
};

/// The METADATA of a wheel or the PKG-INFO of a source distribution.
std::optional<std::string> read_metadata(const std::string& filename, const util::FileSlice& content);
/// The values of one field in such metadata.
util::Strings metadata_fields(std::string_view metadata, std::string_view name);
/// The first of them; empty if there is none.
std::string metadata_field(std::string_view metadata, std::string_view name);

/// Describes the file if it is a Python package. A wheel is known by its name; a source
/// distribution must also hold a PKG-INFO, since any tarball may be called NAME-1.0.tar.gz.
std::optional<model::Package> identify(const util::Url& url, const util::FileSlice& content);

} // namespace mirror::ecosystems::pypi
