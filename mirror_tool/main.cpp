#include "command_line.hpp"
#include "mirror/client/isolate/enclosure.hpp"
#include "mirror/util/interruption.hpp"
#include "output.hpp"

#include <fcntl.h>
#include <sys/random.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

namespace {

/// Before Linux 5.4, an idle machine can take many minutes to gather it, and OpenSSL waits in silence.
void warn_if_randomness_is_lacking() {
    if (char byte = 0; getrandom(&byte, 1, GRND_NONBLOCK) < 0 && errno == EAGAIN) {
        mirror::tool::print_warning(
            "the kernel has gathered too little randomness since it started, so this may wait. "
            "Use the disk or the network, or give a virtual machine a virtio-rng device");
    }
}

} // namespace

int main(int argc, char** argv) {
    // Were a standard descriptor closed, the next file opened would take its number, and messages would go
    // there.
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; ++descriptor) {
        if (fcntl(descriptor, F_GETFD) < 0) {
            open("/dev/null", O_RDWR);
        }
    }
    std::signal(SIGPIPE, SIG_IGN); // A peer that hangs up is an error to handle, not a reason to die.
    std::signal(SIGXFSZ, SIG_IGN); // So is a limit on file sizes.
    std::signal(SIGCHLD, SIG_DFL); // If it were inherited as ignored, children's exit statuses would be lost.
    mirror::isolate::act_if_helper({argv + 1, argv + argc});
    mirror::util::clean_up_when_interrupted();
    const mirror::util::InterruptMessage notice("mirror: interrupted\n");
    warn_if_randomness_is_lacking();
    return mirror::tool::run_command_line({argv + 1, argv + argc});
}
