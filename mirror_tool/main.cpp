#include "command.hpp"
#include "mirror/client/isolate/sandbox.hpp"
#include "mirror/util/interruption.hpp"
#include "output.hpp"

#include <fcntl.h>
#include <sys/random.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

namespace {

/// Before Linux 5.4, an idle machine can take minutes to gather entropy, and OpenSSL waits silently.
void warn_if_entropy_is_low() {
    if (char byte = 0; getrandom(&byte, 1, GRND_NONBLOCK) < 0 && errno == EAGAIN) {
        mirror::tool::print_warning(
            "the kernel has gathered too little randomness since it started, so this may wait. "
            "Use the disk or the network, or give a virtual machine a virtio-rng device");
    }
}

} // namespace

int main(int argc, char** argv) {
    // If a standard descriptor is closed, the next file opened takes its number and gets our messages.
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
    warn_if_entropy_is_low();
    return mirror::tool::run_command_line({argv + 1, argv + argc});
}
