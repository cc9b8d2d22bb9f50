#pragma once

#include "mirror/model/snapshot.hpp"

namespace mirror::store {

// A slot is a snapshot's place in the index. An imported or packed snapshot's slot is its name. A bundle
// unpacked for `mirror run` has a slot of its own, which is neither listed nor served unless it is asked for.
std::string unpacked_slot(const std::string& index_digest);
bool is_unpacked(std::string_view slot);

/// The slots to answer from; empty for all the named snapshots.
using Scope = util::Strings;
bool covers(const Scope& scope, const std::string& slot);

template <typename T>
struct Held {
    std::string slot;
    /// Never used again, so it tells a replaced entry from its successor.
    std::int64_t id;
    T item;
};

std::vector<git::Contents> contents_of(const std::vector<Held<model::Repository>>& rows);

} // namespace mirror::store
