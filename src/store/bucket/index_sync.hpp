#pragma once

#include "catalogue.hpp"
#include "mirror/store/store.hpp"

namespace mirror::bucket {

/// Keeps the local index the same as the bucket's snapshots, in the same order. For one thread at a time.
class IndexSync {
public:
    IndexSync(Bucket& bucket, store::Store& store) : m_bucket(bucket), m_store(store) {}

    /// A damaged description gives one warning. The URLs that can still be read in it then answer with an
    /// error, rather than with another snapshot's bytes or upstream's.
    void run(const util::OnWarning& on_warning);

private:
    /// The slot of each snapshot in the index, and the key of its description, in the order of import.
    using Indexed = std::vector<std::pair<std::string, std::string>>;

    Indexed read_index();
    /// False if the bucket or the index changed meanwhile.
    bool attempt(const util::OnWarning& on_warning);

    Bucket& m_bucket;
    store::Store& m_store;
    Indexed m_indexed;
    std::optional<std::uint32_t> m_index_version;
};

/// True for what the index has in the place of a snapshot whose description is damaged.
bool is_stand_in(const model::Snapshot& snapshot);

} // namespace mirror::bucket
