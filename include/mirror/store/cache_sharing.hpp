#pragma once

#include "mirror/store/cache_entries.hpp"

namespace mirror::store {

/// Keeps the cache's rows in step with a bucket. An entry is shared once the bucket has it. Its row then
/// costs nothing and is never evicted, and its body is at most one of the Copies.
class CacheSharing {
public:
    explicit CacheSharing(CacheEntries& entries) : m_entries(entries) {}

    struct Row {
        CacheEntry entry;
        bool is_shared;
    };
    /// Only those that are committed.
    std::vector<Row> rows_of(const std::string& url);
    /// The URL of each entry that is not shared, by its name.
    std::map<std::string, std::string> unshared();

    /// Runs `also` in the same transaction. Returns the entries that were still there.
    std::vector<CacheEntry> mark_shared(const std::vector<CacheEntry>& entries,
                                        const std::function<void()>& also);

    /// What the bucket has under one URL.
    struct Adoption {
        std::string url;
        std::vector<CacheEntry> entries;
        /// The URL was settled, and had only shared rows, so it now has these entries.
        bool is_done = false;
    };
    /// Runs `also` in the same transaction, once each `is_done` is set. Returns the entries that took over a
    /// replaced one's body, since that had the same bytes.
    std::vector<CacheEntry> adopt(std::vector<Adoption>& adoptions,
                                  const std::function<bool(const std::string& url)>& is_settled,
                                  const std::function<void()>& also);

private:
    struct Changes {
        util::Strings urls;
        util::Strings deleted;
        std::vector<CacheEntry> heirs;
    };
    void replace_rows(const std::vector<Row>& rows, const Adoption& adoption, Changes& changes);

    CacheEntries& m_entries;
};

} // namespace mirror::store
