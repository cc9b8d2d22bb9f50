#pragma once

#include "mirror/ecosystems/pypi/distribution.hpp"
#include "mirror/git/contents.hpp"
#include "mirror/util/digest.hpp"

namespace mirror::model {

/// Where something is served, and how it was come by. No URL here holds a credential.
struct Provenance {
    /// Its own URL, then its mirrors. All are served.
    util::Strings urls;
    /// Where it was fetched from, before any redirect.
    std::string origin;
    /// It was fetched with the packer's credentials, so it may not be meant for everyone.
    bool credentials = false;
};

/// A reply that is repeated just as `mirror record` saw it.
struct Replay {
    int status = 200;
    std::string reason;
    /// Each as "Name: value".
    util::Strings headers;
    /// The request's headers that tell it from other replies for the same URL, by their lower-case names.
    std::map<std::string, std::string> request{};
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
    std::optional<Replay> replay;

    /// False for a recorded redirect or error, whose bytes are not what the URL stands for.
    bool is_content() const { return !replay || replay->status == 200; }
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

    /// A mirror that reads only format 1 would serve these wrongly.
    bool has_replays() const;

    /// The URL of all that was fetched with credentials.
    util::Strings fetched_with_credentials() const;
};

} // namespace mirror::model
