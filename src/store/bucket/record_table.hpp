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
        /// As the record was listed when the cache took it in. Empty if it has to be read again.
        std::string version;
        /// The names of its bodies, and the room that it takes with them.
        util::Strings bodies;
        std::uint64_t bytes = 0;
    };

    std::optional<Row> find(const std::string& key);
    /// By key.
    std::map<std::string, Row> all();
    /// The room that all of them take.
    std::uint64_t bytes();
    /// The records whose URLs or repositories this store has served since that time, and when it last did.
    std::map<std::string, std::int64_t> used_since(std::int64_t time);

    void put(const std::string& key, const Record& record, const std::string& version);
    void erase(const std::string& key);

    /// A second table lists the changes that store::Remote::note_retraction was told of, until they are sent.
    void add_unsent(const std::string& url, const std::string& name);
    void erase_unsent(const std::string& url, const std::set<std::string>& names);
    /// The names, by URL.
    std::map<std::string, std::set<std::string>> unsent();

private:
    store::CacheDatabase& m_database;
};

} // namespace mirror::bucket
