#include "mirror/util/process.hpp"

#include "mirror/util/environment.hpp"
#include "mirror/util/error.hpp"
#include "mirror/util/interruption.hpp"
#include "mirror/util/jobs.hpp"

#include <fmt/core.h>

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>

namespace mirror::util {
namespace {

constexpr std::size_t k_kept_error_bytes = 64UL * 1024;
constexpr int k_stop_check_milliseconds = 100;

std::vector<char*> pointers_to(const Strings& strings) {
    std::vector<char*> pointers;
    for (const auto& text : strings) {
        pointers.push_back(const_cast<char*>(text.c_str()));
    }
    pointers.push_back(nullptr);
    return pointers;
}

/// glibc's closefrom needs Linux 5.9, or else /proc.
bool can_close_all() {
    static const bool k_can = close_range(~0U, ~0U, 0) == 0 || access("/proc/self/fd", R_OK) == 0;
    return k_can;
}

class Spawner : Immovable {
public:
    Spawner() {
        posix_spawn_file_actions_init(&m_actions);
        posix_spawnattr_init(&m_attributes);
        // This process blocks the signals that it waits for and ignores two more; a child must do neither.
        sigset_t signals;
        sigemptyset(&signals);
        posix_spawnattr_setsigmask(&m_attributes, &signals);
        sigaddset(&signals, SIGPIPE);
        sigaddset(&signals, SIGXFSZ);
        posix_spawnattr_setsigdefault(&m_attributes, &signals);
        posix_spawnattr_setflags(&m_attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    }

    ~Spawner() {
        posix_spawnattr_destroy(&m_attributes);
        posix_spawn_file_actions_destroy(&m_actions);
    }

    Spawner& redirect(const File& input, const File& output, const File& errors) {
        posix_spawn_file_actions_adddup2(&m_actions, input.descriptor(), STDIN_FILENO);
        posix_spawn_file_actions_adddup2(&m_actions, output.descriptor(), STDOUT_FILENO);
        posix_spawn_file_actions_adddup2(&m_actions, errors.descriptor(), STDERR_FILENO);
        // Asio's sockets are not closed on exec, and a child that kept one would hold a client open.
        if (can_close_all()) {
            posix_spawn_file_actions_addclosefrom_np(&m_actions, STDERR_FILENO + 1);
        } else {
            close_one_by_one();
        }
        return *this;
    }

    pid_t start(const Command& command) {
        const auto& name = command.arguments.at(0);
        const auto program = command.environment.find_program(name);
        if (!program) {
            throw StartError(name, ENOENT);
        }
        const Uninterrupted until_registered;
        pid_t id = 0;
        const auto attempt = [&](const char* path, const Strings& arguments) {
            return posix_spawn(&id, path, &m_actions, &m_attributes, pointers_to(arguments).data(),
                               pointers_to(command.environment.entries()).data());
        };
        int code = attempt(program->c_str(), command.arguments);
        if (code == ENOEXEC) { // A script with no "#!" line, which execvp would hand to sh.
            Strings arguments = {"sh", *program};
            arguments.insert(arguments.end(), command.arguments.begin() + 1, command.arguments.end());
            code = attempt("/bin/sh", arguments);
        }
        if (code != 0) {
            throw StartError(name, code);
        }
        note_child(id);
        return id;
    }

private:
    /// Descriptors are allocated lowest first, so a long run of free ones marks the end. The free ones are
    /// closed too, since other threads may open them before the spawn.
    void close_one_by_one() {
        constexpr int k_margin = 1024;
        for (int descriptor = STDERR_FILENO + 1, end = descriptor + k_margin; descriptor < end;
             ++descriptor) {
            if (fcntl(descriptor, F_GETFD) >= 0) {
                end = descriptor + k_margin;
            }
            posix_spawn_file_actions_addclose(&m_actions, descriptor);
        }
    }

    posix_spawn_file_actions_t m_actions{};
    posix_spawnattr_t m_attributes{};
};

/// Feeds both pipes to their sinks until both are closed.
void drain(const std::array<File*, 2>& pipes, const std::array<Sink, 2>& sinks, const RunOptions& options) {
    using Clock = std::chrono::steady_clock;
    std::array<pollfd, 2> open{{{pipes[0]->descriptor(), POLLIN, 0}, {pipes[1]->descriptor(), POLLIN, 0}}};
    std::string buffer(64UL * 1024, '\0');
    for (auto last_output = Clock::now(); open[0].fd >= 0 || open[1].fd >= 0;) {
        throw_if_stopped(options.stop);
        if (poll(open.data(), open.size(), k_stop_check_milliseconds) <= 0) {
            if (const auto limit = options.longest_silence;
                limit.count() > 0 && Clock::now() - last_output > limit) {
                throw Error(fmt::format("nothing came for {} seconds", limit.count()), {},
                            Error::Kind::transient);
            }
            continue;
        }
        last_output = Clock::now();
        for (std::size_t i = 0; i < open.size(); ++i) {
            if (open[i].revents == 0) {
                continue;
            }
            if (const auto count = pipes[i]->read(buffer)) {
                sinks[i]({buffer.data(), count});
            } else {
                open[i].fd = -1;
            }
        }
    }
}

} // namespace

Environment Environment::current() {
    Environment result;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        result.m_entries.emplace_back(*entry);
    }
    return result;
}

std::string Environment::get(std::string_view name) const {
    for (const auto& entry : m_entries) {
        if (const auto halves = cut(entry, "="); halves.before == name) {
            return std::string(halves.after);
        }
    }
    return {};
}

std::string Environment::first_of(std::initializer_list<std::string_view> names) const {
    for (const auto name : names) {
        if (auto value = get(name); !value.empty()) {
            return value;
        }
    }
    return {};
}

void Environment::set(std::string_view name, std::string_view value) {
    unset(name);
    m_entries.push_back(fmt::format("{}={}", name, value));
}

void Environment::set_default(std::string_view name, std::string_view value) {
    if (get(name).empty() && !value.empty()) {
        set(name, value);
    }
}

void Environment::unset(std::string_view name) {
    std::erase_if(m_entries, [&](const auto& entry) { return cut(entry, "=").before == name; });
}

std::optional<Path> Environment::find_program(std::string_view name) const {
    if (contains(name, "/")) {
        return name;
    }
    const auto search = get("PATH").empty() ? "/usr/local/bin:/usr/bin:/bin" : get("PATH");
    for (const auto folder : split(search, ':')) {
        const Path candidate = Path(folder.empty() ? "." : folder) / name;
        if (access(candidate.c_str(), X_OK) == 0 && fs::is_regular_file(candidate)) {
            return candidate;
        }
    }
    return std::nullopt;
}

Path Environment::user_folder(std::string_view variable, const Path& fallback) const {
    // The XDG specification says to ignore a relative path.
    if (Path chosen = get(variable); chosen.is_absolute()) {
        return chosen;
    }
    if (get("HOME").empty()) {
        throw Error(fmt::format("neither HOME nor {} is set, so there is no place to keep files", variable),
                    "Set one of them.", Error::Kind::local);
    }
    return get("HOME") / fallback;
}

StartError::StartError(const std::string& program, int code)
    : Error(fmt::format("cannot run {}: {}", program, std::generic_category().message(code)),
            code == ENOENT ? "Check its name, and that it is installed and on PATH."
                           : "Check that it is an executable file.",
            Kind::local),
      status(code == ENOENT ? 127 : 126) {}

Process::Process(const Command& command) : m_id(Spawner().start(command)) {}

Process::Process(const Command& command, const File& input, const File& output, const File& errors)
    : m_id(Spawner().redirect(input, output, errors).start(command)) {}

Process::~Process() {
    // SIGTERM rather than SIGKILL, so that git removes its lock files and ends its own children.
    signal(SIGTERM);
    reap(0);
}

void Process::reap(int flags) {
    while (!m_status) {
        int status = 0;
        const pid_t result = waitpid(m_id, &status, flags);
        if (result == 0) {
            return;
        }
        if (result > 0) {
            m_status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
        } else if (errno != EINTR) {
            m_status = 255; // The status is lost, which must not look like success.
        }
        if (m_status) {
            forget_child(m_id);
        }
    }
}

int Process::wait() {
    reap(0);
    return *m_status;
}

std::optional<int> Process::try_wait() {
    reap(WNOHANG);
    return m_status;
}

void Process::signal(int number) const {
    if (!m_status) {
        kill(m_id, number);
    }
}

Outcome run(const Command& command, const RunOptions& options) {
    Outcome outcome;
    const Sink keep_output = [&](std::string_view bytes) { outcome.output += bytes; };
    const Sink keep_errors = [&](std::string_view bytes) {
        outcome.errors += bytes;
        outcome.errors.erase(0, outcome.errors.size() - std::min(outcome.errors.size(), k_kept_error_bytes));
        if (options.on_errors) {
            options.on_errors(bytes);
        }
    };

    std::optional<Process> process; // Outlives the pipes, so that a child blocked on one can end.
    Pipe output;
    Pipe errors;
    process.emplace(command, File::in_memory(options.input), output.writer, errors.writer);
    output.writer = {};
    errors.writer = {};
    drain({&output.reader, &errors.reader},
          {options.on_output ? options.on_output : keep_output, keep_errors}, options);
    outcome.status = process->wait();
    return outcome;
}

} // namespace mirror::util
