#pragma once

#include "record.hpp"

namespace mirror::bucket {

/// What the local copy knows of the bucket's records, in a table of its cache.db. With it, a listing shows
/// which records to read again.
class RecordTable {
public:
    explicit RecordTable(store::CacheDatabase& database);

    struct Row {
        std::string subject;
        /// As the record was listed when the cache took it in, or one of the two below.
        std::string version;
        /// The names of its bodies, and the room that it takes with them.
        util::Strings bodies;
        std::uint64_t bytes = 0;
    };

    /// The cache has yet to take the record in.
    static constexpr const char* k_not_taken_in = "";
    /// It has sent the record or taken it in, but has yet to see it listed.
    static constexpr const char* k_not_listed = "?";

    std::optional<Row> find(const std::string& key);
    /// By key.
    std::map<std::string, Row> all();
    /// The room that all of them take.
    std::uint64_t bytes();
    /// The records whose URLs or repositories this store has served since that time, and when it last did.
    std::map<std::string, std::int64_t> used_since(std::int64_t time);

    /// By URL, the names of the entries that the cache took in and has no more, and none for a URL that it
    /// has outdated.
    std::map<std::string, std::set<std::string>> changed_here();

    void put(const std::string& key, const Record& record, const std::string& version);
    void erase(const std::string& key);

private:
    store::CacheDatabase& m_database;
};

} // namespace mirror::bucket
