#pragma once

#include "mirror/store/store.hpp"
#include "record_table.hpp"

namespace mirror::bucket {

/// Keeps the local copy's cached repositories in step with their records. One is restored only when a client
/// asks for it. Safe to use from several threads.
class SharedRepositories {
public:
    SharedRepositories(Bucket& bucket, store::Store& store, RecordTable& table, util::Path scratch)
        : m_bucket(bucket), m_store(store), m_table(table), m_scratch(std::move(scratch)) {}

    /// As store::Remote::look_up_repository.
    std::optional<util::Error> look_up(const std::string& key, bool is_needed);
    /// Notes when the copy changed, so that it never replaces a later one.
    void note_change(const std::string& key);
    /// Tells the bucket of any change. `is_use` is as UrlChange's.
    void send(const std::string& key, bool is_use);
    /// For one whose record has gone. False if it is in use.
    bool drop(const std::string& key);

private:
    /// True if the bucket has had the copy as it now is.
    static bool is_shared(const store::CachedRepository& cached);
    void note_shared(const Record& record);
    void restore(const std::string& key);

    Bucket& m_bucket;
    store::Store& m_store;
    RecordTable& m_table;
    util::Path m_scratch;
    std::mutex m_mutex;
    /// By repository, the version that the table had when the record was last read.
    std::map<std::string, std::string> m_versions;
};

} // namespace mirror::bucket
