#include "mirror/store/slot.hpp"

namespace mirror::store {
namespace {

// No snapshot's name has a colon.
constexpr std::string_view k_unpacked_prefix = "bundle:";

} // namespace

std::string unpacked_slot(const std::string& index_digest) {
    return std::string(k_unpacked_prefix) + index_digest;
}

bool is_unpacked(std::string_view slot) {
    return slot.starts_with(k_unpacked_prefix);
}

bool covers(const Scope& scope, const std::string& slot) {
    return scope.empty() ? !is_unpacked(slot) : util::has(scope, slot);
}

std::vector<git::Contents> contents_of(const std::vector<Held<model::Repository>>& rows) {
    std::vector<git::Contents> parts;
    parts.reserve(rows.size());
    for (const auto& row : rows) {
        parts.push_back(row.item.contents);
    }
    return parts;
}

} // namespace mirror::store
