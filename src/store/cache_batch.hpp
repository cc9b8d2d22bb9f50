#pragma once

#include "mirror/store/announcements.hpp"
#include "mirror/store/blobs.hpp"
#include "mirror/store/cache_entry.hpp"

#include <map>

namespace mirror::store {

/// Changes to the cache's entries that will be committed together.
class CacheBatch {
public:
    struct Addition {
        CacheEntry entry;
        /// Where the body lies until the commit.
        NewBody body;
        /// As CacheDatabase::now.
        std::int64_t time;
        /// Set for a body that is large enough to spare it a second hashing.
        std::optional<Stamp> verified;
    };

    /// Which entries a look-up wants. All of them have a URL that starts with `prefix`.
    struct Filter {
        std::string prefix;
        std::function<bool(const CacheEntry&)> test;
    };

    CacheBatch(Announcements::Held held, std::uint32_t version)
        : announcement(std::move(held)), foreign_version(version) {}

    /// Returns the addition that this one replaces, if any.
    std::optional<Addition> add(Addition addition);
    /// Returns the addition of that name, if there is one, and forgets it.
    std::optional<Addition> take(const std::string& name);
    void update(const CacheEntry& entry) { m_updates.insert_or_assign(entry.name, entry); }

    /// Makes a look-up's result what it will be after the commit.
    void apply_to(std::vector<CacheEntry>& found, const Filter& filter) const;
    /// Null unless it adds an entry of that name.
    const Addition* find(const std::string& name) const;
    /// The oldest first.
    std::vector<const Addition*> additions() const;
    const std::map<std::string, CacheEntry>& updates() const { return m_updates; }
    /// Of the bodies.
    std::uint64_t bytes() const { return m_bytes; }
    std::size_t size() const { return m_additions.size() + m_updates.size(); }

    Announcements::Held announcement;
    /// The database's, when the batch began.
    const std::uint32_t foreign_version;

private:
    std::uint64_t m_bytes = 0;
    /// By name.
    std::map<std::string, Addition> m_additions;
    std::map<std::string, CacheEntry> m_updates;
    /// The names of the additions, by URL and variant.
    std::map<std::pair<std::string, std::string>, std::string> m_names;
};

} // namespace mirror::store
