#pragma once

#include "mirror/model/miss.hpp"
#include "mirror/model/snapshot_json.hpp"
#include "mirror/store/database.hpp"

#include <functional>
#include <map>

// The index's rows of one snapshot, with each record exactly as it is stored.

namespace mirror::store {

/// Each snapshot's slot, by its id. The ids rise in the order of import, and none is used twice.
using Slots = std::map<std::int64_t, std::string>;
Slots slots_in(Database& database);
std::int64_t last_snapshot_id(Database& database);

/// Gets a snapshot's "slot", its "summary", and then each "file" and each "repository".
using OnRecord = std::function<void(std::string_view kind, std::string_view record)>;

enum class Search { by_key, whole_table };
void read_rows(Database& database, std::int64_t snapshot, const OnRecord& on_record,
               Search search = Search::by_key);

void insert_row(Database& database, std::int64_t snapshot, const model::File& file, std::string_view record);
void insert_row(Database& database, std::int64_t snapshot, const model::Repository& repository,
                std::string_view record);

template <typename T>
using ReadRecord = T (*)(const util::JsonFields&);

template <typename T>
T decode_record(const Database& database, std::string_view record, ReadRecord<T> read) {
    try {
        const auto object = util::parse_json_object(record);
        return read(util::JsonFields(object));
    } catch (const util::Error& error) {
        database.throw_damaged(error.what());
    }
}

/// Row by row, so that a repair keeps the misses that come before a damaged page.
void for_each_miss(Database& database, const std::function<void(const model::Miss&)>& visit);
/// If the same miss is listed already, adds to its count.
void write_miss(Database& database, const model::Miss& miss);

} // namespace mirror::store
