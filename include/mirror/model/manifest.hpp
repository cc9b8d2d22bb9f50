#pragma once

#include "mirror/address/repository_url.hpp"
#include "mirror/address/rewrites.hpp"
#include "mirror/util/digest.hpp"
#include "mirror/util/text.hpp"

#include <memory>

namespace mirror::model {

/// What every kind of entry has.
struct Entry {
    std::string where; ///< FILE:LINE
    util::Strings platforms;
    std::string group;
    bool optional = false;
    /// Its manifest is someone else's text, which gets none of the packer's logins, files or inner network.
    bool anonymous = false;
};

struct GitEntry : Entry {
    /// The repository's own URL, then its mirrors.
    std::vector<address::RepositoryUrl> urls;
    util::Strings refs;
    std::string head;
    std::string commit;
    bool submodules = true;
    util::Strings skip;
    bool shallow = false;
    /// Nothing where the manifest does not say, which earns a warning if there is something to pack.
    std::optional<bool> lfs;
    /// Set to pack what its build files download: those that match one of these globs, or with none, all.
    std::optional<util::Strings> scan;
};

struct FileEntry : Entry {
    /// The file's own URL, then its mirrors.
    std::vector<util::Url> urls;
    util::Digests pins;
    /// Where to take the bytes from instead, if not empty.
    util::Path path;
};

/// What an ecosystem's table in a manifest asks for. Each ecosystem derives a type of its own.
class PackageSpec {
public:
    virtual ~PackageSpec() = default;
    /// The name of that table, as in [[NAME]].
    virtual std::string_view table() const = 0;
    /// Its lines in that table.
    virtual std::string to_toml() const = 0;
};

struct PackageEntry : Entry {
    std::shared_ptr<const PackageSpec> spec;
};

struct Manifest {
    std::string name;
    std::string description;
    std::string notes;
    address::Rewrites rewrites;
    /// Those of anonymous manifests, which must not steer the entries of others.
    address::Rewrites anonymous_rewrites;
    std::vector<GitEntry> git;
    std::vector<FileEntry> files;
    std::vector<PackageEntry> packages;

    /// Appends another manifest's entries and notes. This one's rewrites win.
    void absorb(const Manifest& other);
    /// Applies to the entries and rewrites that it has now.
    void make_anonymous();
    util::Strings groups() const;
};

const util::Strings& known_platforms();

/// Which entries to pack.
struct Selection {
    util::Strings platforms; ///< Empty for all.
    util::Strings groups;
};

/// The manifest with only the selected entries. Each entry is left with the platforms to get
/// packages for. An unknown platform or group is a usage Error.
Manifest select_entries(Manifest manifest, const Selection& selection);

} // namespace mirror::model
