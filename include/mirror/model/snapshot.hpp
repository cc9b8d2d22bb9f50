#pragma once

#include "mirror/git/contents.hpp"
#include "mirror/model/response.hpp"
#include "mirror/util/digest.hpp"

namespace mirror::model {

/// The URLs that a file or repository is served under, and where it came from. No URL holds a credential.
struct Provenance {
    /// Its own URL, then its mirrors. All are served.
    util::Strings urls;
    /// Where it was fetched from, before any redirect.
    std::string origin;
    /// It was fetched with the packer's credentials, so it may not be meant for everyone.
    bool credentials = false;
};

struct File : Provenance, Response {
    /// The checksums that the bytes were verified against.
    util::Digests pins;
    /// True if `mirror record` saw this response, which is then replayed exactly. Otherwise it is a plain
    /// file: a 200 with only the headers that describe the file.
    bool is_recorded = false;
    /// The request headers that distinguish recorded responses for one URL, by lower-case name.
    std::map<std::string, std::string> request_headers;

    bool answers_https() const { return secure || !pins.empty(); }
    bool has_ftp_url() const;
    /// Makes a plain file of a recorded 200.
    void make_plain();
};

/// A git pack and its index, as a bucket keeps them.
struct BucketPack {
    /// The hex digits in git's name for it.
    std::string id;
    std::string sha256;
    std::uint64_t size = 0;
    std::string index_sha256;
    std::uint64_t index_size = 0;
};

struct Repository : Provenance {
    git::Contents contents;
    /// Only in a bucket: the packs that hold it, and any note that they are exact (see git/exact_packs.hpp).
    std::vector<BucketPack> bucket_packs{};
    std::string exactness_note{};

    /// The key of its own URL. Repositories with one key share their objects.
    std::string key() const;
};

/// Something that the manifest asked for and the pack could not get.
struct Omission {
    std::string what;
    std::string reason;
    bool optional = false;
};

/// A named, pinned set of URLs and repositories.
struct Snapshot {
    std::string name;
    std::string description;
    std::string notes;
    std::string created;
    util::Strings platforms; ///< Empty for all.
    util::Strings groups;
    std::vector<File> files;
    /// A repository may be listed twice, once whole and once shallow.
    std::vector<Repository> repositories;
    std::vector<Omission> omissions;
    /// Only in the local copy of a bucket: the key of its description there.
    std::string bucket_key{};

    /// A copy without the files and repositories.
    Snapshot summary() const {
        return {name, description, notes, created, platforms, groups, {}, {}, omissions};
    }
    /// Forgets where a bucket keeps it.
    void leave_bucket();

    /// A version of mirror that reads only format 1 would serve recorded files wrongly.
    bool has_recorded_files() const;

    /// The URLs of the repositories and files that were fetched with credentials.
    util::Strings fetched_with_credentials() const;
};

} // namespace mirror::model
