#pragma once

#include "mirror/net/policy/freshness.hpp"
#include "mirror/store/blobs.hpp"
#include "mirror/store/cache_database.hpp"

namespace mirror::store {

/// One response that the daemon fetched on demand.
struct CacheEntry : model::Response {
    std::string url;
    /// Tells apart the responses of one URL.
    std::string variant;
    http::Time requested = 0;
    http::Time received = 0;
    bool is_redirected = false;
    /// The random name of the body's file. It is never reused, so it tells an entry from its replacement.
    std::string name;

    policy::TimedResponse timed() const { return {head(), requested, received, is_redirected}; }
};

/// The cache's responses: a row for each, and a file for its body.
class CacheEntries {
public:
    CacheEntries(const Layout& layout, CacheDatabase& database) : m_layout(layout), m_database(database) {}

    // Each list has the newest first.
    std::vector<CacheEntry> of_url(const std::string& url);
    /// `key` is a model::Package's.
    std::vector<CacheEntry> of_package(const std::string& key);
    /// Those whose URLs start with `prefix`.
    std::vector<CacheEntry> under(const std::string& prefix);
    /// The same, less any that are outdated.
    std::vector<CacheEntry> current_under(const std::string& prefix);
    bool has_any_under(const std::string& prefix);
    std::vector<CacheEntry> all();

    /// Opens the body. Returns nothing if the entry has been evicted or replaced since it was found. Damage
    /// throws, as for ContentSource::open.
    std::optional<Content> open(const CacheEntry& entry, Check check);
    /// Hard-links or copies the body to `to`, where eviction cannot remove it.
    void link(const CacheEntry& entry, const util::Path& to) const;

    /// Stores the entry, replacing any with the same URL and variant, and sets `entry.name`. `body` is a
    /// verified file in a Scratch folder, and is moved into the cache.
    void put(CacheEntry& entry, const util::Path& body);
    /// Saves the entry's headers and times, if it still exists.
    void update(const CacheEntry& entry);
    /// Dates the entries to 1970, so that upstream must confirm each before it is used again.
    void outdate(const util::Strings& names);
    /// A reader that has a body open can still read it afterwards.
    void remove(const util::Strings& names);
    void remove_url(const std::string& url);

private:
    util::Path path_of(const std::string& name) const;
    Blob blob_of(const CacheEntry& entry) const;
    void delete_files(const util::Strings& names) const;
    std::vector<CacheEntry> select(std::string_view condition, std::initializer_list<Database::Value> values);

    const Layout& m_layout;
    CacheDatabase& m_database;
    BlobOpener m_blobs;
};

} // namespace mirror::store
