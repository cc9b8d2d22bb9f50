#include "object_keys.hpp"

#include <fmt/core.h>

namespace mirror::store {

bool is_key(std::string_view key) {
    return std::ranges::all_of(util::split(key, '/'), [](std::string_view name) {
        return !name.empty() && name != "." && name != ".." && util::is_word(name, "-._");
    });
}

void require_key(const std::string& key, const Storage& storage) {
    if (!is_key(key)) {
        throw util::Error(
            fmt::format("\"{}\" cannot name an object in the bucket {}", key, storage.address()));
    }
}

} // namespace mirror::store
