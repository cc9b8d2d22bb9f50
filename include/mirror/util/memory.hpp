#pragma once

#include <malloc.h>

#include <mutex>

namespace mirror::util {

/// Each thread otherwise has a heap of its own, so what one phase of a large job frees is of no use to the
/// next. Call it before starting any thread.
inline void share_one_heap() {
    mallopt(M_ARENA_MAX, 1);
}

/// Gives freed memory back to the system.
inline void release_free_memory() {
    // Under a sanitizer, the first call sets up glibc's heap, which two threads must not do at once.
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);
    malloc_trim(0);
}

} // namespace mirror::util
