#pragma once

#include "bucket.hpp"
#include "mirror/model/snapshot.hpp"

// The descriptions of the bucket's snapshots. Each is written once, under a key of its own. The order of the
// keys is the order of import, and the last with a name is that name's snapshot.

namespace mirror::bucket {

class Catalogue {
public:
    /// Lists the descriptions.
    explicit Catalogue(Bucket& bucket);

    /// The one of each snapshot, in the order of import.
    const std::vector<Object>& current() const { return m_current; }
    const std::vector<Object>& replaced() const { return m_replaced; }
    bool is_current(const std::string& key) const;
    bool has(const std::string& name) const { return !keys_of(name).empty(); }

    /// Describes a snapshot after all that were listed or added. Its content must be in the bucket.
    void add(const model::Snapshot& snapshot);
    /// Deletes the listed descriptions of that name.
    void remove(const std::string& name);

private:
    /// The oldest first.
    util::Strings keys_of(const std::string& name) const;

    Bucket& m_bucket;
    std::vector<Object> m_current;
    std::vector<Object> m_replaced;
    std::uint64_t m_last_number = 0;
};

/// A description, as far as it could be read.
struct Described {
    std::string key;
    /// If there is damage, this has what could be read, and at least a name that `Catalogue::remove` takes.
    model::Snapshot snapshot{};
    std::optional<std::string> damage{};
};

/// Nothing if it has been deleted since it was listed.
std::optional<Described> read_described(Bucket& bucket, const std::string& key);
/// Reads the current descriptions, a few at a time, and visits each in order.
void for_each_described(Bucket& bucket, const std::function<void(Described)>& visit);

util::Error damaged_description(const Bucket& bucket, const Described& described);

} // namespace mirror::bucket
