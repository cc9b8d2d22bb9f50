#pragma once

#include <memory>

namespace mirror::util {

template <auto Free>
struct FreeWith {
    template <typename T>
    void operator()(T* object) const {
        Free(object);
    }
};

/// Owns an object of a C library, and releases it with that library's function.
template <typename T, auto Free>
using Handle = std::unique_ptr<T, FreeWith<Free>>;

/// A base for classes that must be neither copied nor moved.
struct Immovable {
    Immovable() = default;
    Immovable(const Immovable&) = delete;
    Immovable& operator=(const Immovable&) = delete;
};

} // namespace mirror::util
