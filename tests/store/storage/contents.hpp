#pragma once

#include "mirror/store/storage/storage.hpp"
#include "test.hpp"

namespace mirror::test {

constexpr std::uint64_t k_mib = 1ULL << 20U;

inline util::FileSlice slice_of(std::string bytes) {
    return util::FileSlice::in_memory(std::make_shared<const std::string>(std::move(bytes)));
}

/// "absent" if there is no such object.
inline std::string read_object(store::Storage& storage, const std::string& key,
                               util::ByteRange range = store::Storage::k_whole) {
    std::string bytes;
    return storage.get(key, range, [&](std::string_view piece) { bytes += piece; }) ? bytes : "absent";
}

inline util::Strings keys_under(store::Storage& storage, const std::string& folder) {
    util::Strings keys;
    for (const auto& object : storage.list(folder)) {
        keys.push_back(object.key);
    }
    return keys;
}

/// It is transient, so a storage that took it for its own would retry it.
struct CallersError : util::Error {
    CallersError() : Error("the caller's own", {}, Kind::transient) {}
};

/// The Error that `action` throws.
template <typename Action>
util::Error thrown_by(Action action) {
    try {
        action();
    } catch (const util::Error& error) {
        return error;
    }
    throw std::logic_error("no error");
}

} // namespace mirror::test
