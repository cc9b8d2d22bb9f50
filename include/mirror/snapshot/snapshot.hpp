#pragma once

#include "mirror/git/contents.hpp"
#include "mirror/pypi/distribution.hpp"
#include "mirror/util/digest.hpp"

namespace mirror::snapshot {

/// Where something is served, and how it was come by. No URL here holds a credential.
struct Provenance {
    /// Its own URL, then its mirrors. All are served.
    util::Strings urls;
    /// Where it was fetched from, before any redirect.
    std::string origin;
    /// It was fetched with the packer's credentials, so it may not be meant for everyone.
    bool credentials = false;
};

struct File : Provenance {
    std::string sha256;
    std::uint64_t size = 0;
    /// The checksums that the bytes were held to.
    util::Digests pins;
    /// The bytes did not travel over plain http.
    bool secure = false;
    /// Response headers to serve with it.
    std::map<std::string, std::string> headers;
    std::optional<pypi::Distribution> python;

    bool answers_https() const { return secure || !pins.empty(); }
};

struct Repository : Provenance {
    git::Contents contents;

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
    /// One repository may stand twice, once whole and once shallow.
    std::vector<Repository> repositories;
    std::vector<Omission> omissions;

    /// The URL of all that was fetched with credentials.
    util::Strings fetched_with_credentials() const;
};

} // namespace mirror::snapshot
