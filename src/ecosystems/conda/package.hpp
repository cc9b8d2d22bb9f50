#pragma once

#include "mirror/ecosystems/pack_context.hpp"
#include "mirror/util/json.hpp"

namespace mirror::ecosystems::conda {

/// The name of this ecosystem's row.
constexpr const char* k_name = "conda";

/// CHANNEL/SUBDIR/NAME-VERSION-BUILD.conda, or .tar.bz2
struct PackageUrl {
    std::string subdir;
    std::string name;
    std::string version;
    std::string build;
    std::string type;

    static std::optional<PackageUrl> parse(const util::Url& url);
};

bool is_subdir(std::string_view name);
/// Conda's name for a platform, such as "linux-64".
std::string subdir_of(std::string_view platform);

/// A package is named SUBDIR/NAME, since each platform's build may have the same file name. Its attributes
/// are the fields of its record, each in JSON.
std::optional<model::Package> make_package(const util::Url& url, const util::json::object& record = {});
/// Replaces the package's fields with those of upstream's record, in which a channel may have patched them.
void apply_patches(model::Package& package, const util::json::object& record);
util::json::object record_of(const model::Package& package);

/// Reads the archive's index.json.
std::optional<model::Package> identify(const util::Url& url, const util::FileSlice& content);

/// Throws an Error about the entry's place unless `url` is a package's, and the hashes are well formed.
PinnedFile pin_package(const model::Entry& entry, std::string_view url, const std::string& sha256,
                       const std::string& md5);

} // namespace mirror::ecosystems::conda
