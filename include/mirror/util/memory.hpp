#pragma once

#include <malloc.h>

namespace mirror::util {

/// Gives freed memory back to the system. Each thread has a heap of its own, so what one phase of a large job
/// has freed is otherwise of no use to the next.
inline void release_free_memory() {
    malloc_trim(0);
}

} // namespace mirror::util
