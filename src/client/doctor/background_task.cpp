#include "background_task.hpp"

#include <cstdio>
#include <cstdlib>

namespace mirror::doctor {

void abandon(std::jthread& thread) {
    thread.detach();
    // The last to be registered runs first, and so before OpenSSL's clean-up and any static destructor.
    on_exit(
        [](int status, void* /*argument*/) {
            std::fflush(nullptr);
            std::_Exit(status);
        },
        nullptr);
}

} // namespace mirror::doctor
