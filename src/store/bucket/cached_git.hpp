#pragma once

#include "mirror/store/store.hpp"
#include "record.hpp"

// A cached repository on its way between a store and the bucket.

namespace mirror::bucket {

/// In a repository's folder: the time for Record::changed. Only a local copy has it.
constexpr const char* k_change_note = "changed";

/// Uploads the packs that the bucket lacks, and writes the record, unless the bucket's is later. Returns the
/// store's; nothing if the store has no sound copy. `scratch` should lie on the store's disk.
std::optional<Record> share_repository(Bucket& bucket, store::Store& source, const std::string& key,
                                       const util::Path& scratch);

/// Gives the store the record's refs, and the packs that it lacks. The caller holds the repository's lease,
/// and its lock for writing.
void restore_repository(Bucket& bucket, const Record& record, store::Store& target,
                        const util::Path& scratch);

/// The same for any two copies that answer alike, whatever their packs.
std::string state_of(model::Repository repository, bool is_withdrawn);

} // namespace mirror::bucket
