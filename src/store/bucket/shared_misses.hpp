#pragma once

#include "bucket.hpp"
#include "mirror/model/miss.hpp"
#include "mirror/util/digest.hpp"

namespace mirror::bucket {

/// The misses of all daemons. Each run of a daemon has an object that only it writes, so none overwrites
/// another's. Safe to use from several threads.
class SharedMisses {
public:
    explicit SharedMisses(Bucket& bucket) : m_bucket(bucket) {}

    /// They wait in memory for `flush`.
    void add(const std::vector<model::Miss>& misses);
    /// Returns how many it wrote, with the earlier ones.
    std::size_t flush();

    /// While the bucket is down, those that were last read.
    std::vector<model::Miss> all();
    void clear();
    /// Makes one list of those that were last written before that time, so that they do not pile up.
    void merge_lists(http::Time before);

private:
    struct List {
        std::string version;
        std::vector<model::Miss> misses;
    };

    void read_changed();

    Bucket& m_bucket;
    const std::string m_name = util::random_hex(16);
    std::mutex m_unwritten_mutex;
    std::vector<model::Miss> m_unwritten;
    /// Held to read or write the bucket.
    std::mutex m_mutex;
    /// By key.
    std::map<std::string, List> m_lists;
};

} // namespace mirror::bucket
