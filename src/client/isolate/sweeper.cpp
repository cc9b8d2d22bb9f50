#include "sweeper.hpp"

#include "mirror/util/folder.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <thread>

namespace mirror::isolate {
namespace {

using namespace std::chrono_literals;

bool is_in(const struct stat& network, const util::Path& process_folder) {
    struct stat own {};
    return stat((process_folder / "ns/net").c_str(), &own) == 0 && own.st_dev == network.st_dev &&
           own.st_ino == network.st_ino;
}

/// False if there was none.
bool signal_all(const struct stat& network, int number) {
    bool found = false;
    for (const auto& folder : util::entries_of("/proc")) {
        if (const auto id = util::parse_number(folder.filename().string()); id && is_in(network, folder)) {
            found |= kill(static_cast<pid_t>(*id), number) == 0;
        }
    }
    return found;
}

/// Repeats the signal until none is left, or that time has passed.
bool empties(const struct stat& network, int number, std::chrono::milliseconds patience) {
    const auto deadline = std::chrono::steady_clock::now() + patience;
    while (signal_all(network, number)) {
        if (std::chrono::steady_clock::now() > deadline) {
            return false;
        }
        std::this_thread::sleep_for(20ms);
    }
    return true;
}

} // namespace

Sweeper::Sweeper(const util::File& network_namespace)
    : m_process({{k_own_program, std::string(k_sweeper_flag)}, util::Environment::current()},
                m_lifeline.reader, network_namespace, util::File::open("/dev/null", O_WRONLY)) {}

Sweeper::~Sweeper() {
    m_lifeline.writer = {};
    m_process.wait();
}

void sweep() {
    // It must outlast whatever ends the job.
    setsid();
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, nullptr);

    // The open descriptor keeps the namespace's number from passing to another. A /proc that belongs to
    // another PID namespace would give the wrong ids.
    const auto network = util::File(dup(STDOUT_FILENO), "the namespace").status();
    if (is_in(network, "/proc/self") || fs::read_symlink("/proc/self") != std::to_string(getpid())) {
        return;
    }
    util::File(STDIN_FILENO, "the lifeline").copy_to([](std::string_view) {});

    // Some are only finishing, as tee does at the end of a pipe.
    if (empties(network, 0, 500ms)) {
        return;
    }
    signal_all(network, SIGTERM);
    if (!empties(network, 0, 2s)) {
        empties(network, SIGKILL, 2s);
    }
}

} // namespace mirror::isolate
