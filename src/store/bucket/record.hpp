#pragma once

#include "body.hpp"
#include "mirror/store/cache_repositories.hpp"
#include "mirror/store/cache_sharing.hpp"

// The shared cache has a record for each URL and each repository. Any daemon may overwrite one, and the last
// wins. What is lost that way is only fetched again.

namespace mirror::bucket {

struct Record {
    static constexpr const char* k_folder = "cache/records/";

    static std::string key_of_url(const std::string& url);
    static std::string key_of_repository(const std::string& repository_key);
    static bool is_repository_key(const std::string& key) { return key.ends_with(".git"); }

    /// Nothing if it is absent. One that is damaged has no subject.
    static std::optional<Record> read(Bucket& bucket, const std::string& key);
    static std::vector<Object> list(Bucket& bucket);

    std::string encode() const;
    std::vector<Body> bodies() const;

    /// The URL, or the repository's key.
    std::string subject;
    /// One for each variant of the URL.
    std::vector<store::CacheEntry> entries{};
    std::optional<model::Repository> repository{};
    bool is_withdrawn = false;
    /// When the repository became so.
    http::Time changed = 0;
};

Body body_of(const store::CacheEntry& entry);

/// False for what only some clients may have, since whoever can read the bucket would get it.
bool may_share(const std::string& url);

/// What a store has to tell the bucket of one URL.
struct UrlChange {
    std::string url;
    std::vector<store::CacheSharing::Row> rows;
    /// The names of entries to take out.
    std::set<std::string> removed{};
    /// Has the record written even if it is unchanged, which counts as a use.
    bool is_use = false;
};
/// Uploads the bodies from `source`, and merges the change into the record. Returns that.
Record share_url(Bucket& bucket, store::CacheEntries& source, UrlChange change);

/// Deletes any such record and its entries' bodies, and has every daemon look for that at once.
void purge(Bucket& bucket, const std::string& key);
/// Changes with each purge.
std::string purge_version(Bucket& bucket);

} // namespace mirror::bucket
