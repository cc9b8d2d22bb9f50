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
    /// Is never used again, so it tells an entry from its successor.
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
    std::vector<CacheEntry> all();

    /// Its body. Nothing if the entry has been evicted or replaced since it was found. Damage is an Error, as
    /// for ContentSource::open.
    std::optional<Content> open(const CacheEntry& entry, Check check);
    /// Gives its body a second name, which eviction leaves alone.
    void link(const CacheEntry& entry, const util::Path& to) const;

    /// Takes over a verified file in a Scratch folder, in the place of the same variant. Gives the entry its
    /// name.
    void put(CacheEntry& entry, const util::Path& body);
    /// Stores its headers and times anew, if it is still there.
    void update(const CacheEntry& entry);
    /// A reader keeps a body's bytes for as long as it has them open.
    void remove(const util::Strings& names);
    void remove_url(const std::string& url);

private:
    util::Path path_of(const std::string& name) const;
    std::vector<CacheEntry> select(std::string_view condition, std::initializer_list<Database::Value> values);

    const Layout& m_layout;
    CacheDatabase& m_database;
    BlobOpener m_blobs;
};

} // namespace mirror::store
