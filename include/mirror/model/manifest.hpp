#pragma once

#include "mirror/address/repository_url.hpp"
#include "mirror/address/rewrites.hpp"
#include "mirror/util/digest.hpp"
#include "mirror/util/text.hpp"

#include <memory>

namespace mirror::model {

/// What an entry may use and reach, from the most trusted to the least.
enum class Access {
    user,
    /// A scan found it. It has the user's logins and network, but may not reach a loopback or link-local
    /// address.
    scanned,
    /// Its manifest is untrusted, so it may not use the packer's logins, files or private network.
    anonymous,
};

/// What every kind of entry has.
struct Entry {
    std::string where; ///< FILE:LINE
    util::Strings platforms;
    std::string group;
    bool optional = false;
    Access access = Access::user;

    bool is_anonymous() const { return access == Access::anonymous; }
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
    /// Unset if the manifest does not say. The pack then warns if the repository has LFS objects.
    std::optional<bool> lfs;
    /// If set, the pack also gets what the build files download. These globs choose the build files; an empty
    /// list means all.
    std::optional<util::Strings> scan;
    /// The scan takes only what a build reaches, and goes on into the dependencies.
    bool scans_build = false;

    /// The same for entries that ask for the same refs of one repository.
    std::string identity() const { return urls[0].key() + ' ' + util::join(refs, " "); }
};

struct FileEntry : Entry {
    /// The file's own URL, then its mirrors.
    std::vector<util::Url> urls;
    util::Digests pins;
    /// If not empty, the bytes are read from this file instead of being downloaded.
    util::Path path;
};

/// What an ecosystem's table in a manifest asks for. Each ecosystem derives a type of its own.
class PackageSpec {
public:
    virtual ~PackageSpec() = default;
    /// The name of that table, as in [[NAME]].
    virtual std::string_view table() const = 0;
    /// The TOML lines for the ecosystem's own keys.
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
    /// The rewrites of anonymous manifests, kept apart so that they cannot redirect trusted entries.
    address::Rewrites anonymous_rewrites;
    std::vector<GitEntry> git;
    std::vector<FileEntry> files;
    std::vector<PackageEntry> packages;

    /// Appends another manifest's entries and notes. This one's rewrites win.
    void append(const Manifest& other);
    /// Affects only the present entries and rewrites, and not those appended later.
    void make_anonymous();
    util::Strings groups() const;
};

const util::Strings& known_platforms();
/// The platform of this machine, as manifests name it.
std::string own_platform();

/// Which entries to pack.
struct Selection {
    util::Strings platforms; ///< Empty for all.
    util::Strings groups;
};

/// Throws a usage Error unless each of `given` is `known`. `noun` is such as "group".
void require_known(const util::Strings& given, const util::Strings& known, std::string_view noun);

/// Keeps only the selected entries, and sets each one's `platforms` to those to get packages for. An unknown
/// platform or group is a usage Error.
Manifest select_entries(Manifest manifest, const Selection& selection);

} // namespace mirror::model
