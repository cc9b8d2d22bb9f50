#include "child.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/client/env/fresh_home.hpp"
#include "mirror/client/env/install.hpp"
#include "mirror/client/env/user_environment.hpp"
#include "mirror/util/error.hpp"
#include "mirror/util/file.hpp"
#include "mirror/util/folder.hpp"
#include "mirror/util/process.hpp"
#include "output.hpp"

#include <fmt/core.h>

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

namespace mirror::tool {
namespace {

constexpr std::string_view k_work_folder_prefix = "mirror-guest-";
constexpr const char* k_owner_lock = "owner.lock";

/// True if this user can write in the folder, and it is not mounted noexec.
bool can_hold_programs(const util::Path& folder) {
    struct statvfs status {};
    return access((folder / "").c_str(), W_OK | X_OK) == 0 && statvfs(folder.c_str(), &status) == 0 &&
           (status.f_flag & ST_NOEXEC) == 0;
}

bool is_abandoned(const util::Path& folder) {
    struct stat status {};
    return folder.filename().string().starts_with(k_work_folder_prefix) &&
           lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           fs::exists(folder / k_owner_lock) &&
           util::FileLock::try_acquire(folder / k_owner_lock, util::FileLock::Mode::exclusive);
}

void clear_abandoned(const util::Path& parent) {
    try {
        for (const auto& entry : util::entries_of(parent)) {
            if (is_abandoned(entry)) {
                std::error_code ignored;
                fs::force_remove_all(entry, ignored);
            }
        }
    } catch (const std::exception&) {
        return; // Another process is clearing too, or the folder cannot be listed.
    }
}

util::Path choose_parent(const util::Environment& environment, const util::Path& last_resort) {
    // Installs are large, and /tmp is often in memory.
    for (const auto& folder : util::Strings{environment.get("TMPDIR"), "/var/tmp", "/tmp"}) {
        if (can_hold_programs(folder)) {
            return fs::absolute(folder);
        }
    }
    return last_resort;
}

/// A private temporary folder in which the child can install programs.
class WorkFolder : util::Immovable {
public:
    /// It goes in TMPDIR or a system temporary folder, or else in `last_resort`. Also removes the folders of
    /// processes that died.
    WorkFolder(const util::Environment& environment, const util::Path& last_resort) {
        const auto parent = choose_parent(environment, last_resort);
        clear_abandoned(parent);
        std::string pattern = parent / fmt::format("{}XXXXXX", k_work_folder_prefix);
        if (mkdtemp(pattern.data()) == nullptr) {
            util::throw_system_error("make a folder in " + parent.string());
        }
        m_path = pattern;
        // Rename the lock only once it is held, so an unlocked owner.lock always means an abandoned folder.
        m_lock = util::FileLock::acquire(m_path / "new.lock", util::FileLock::Mode::exclusive);
        fs::rename(m_path / "new.lock", m_path / k_owner_lock);
    }

    ~WorkFolder() {
        // On NFS, an open file prevents the removal of its folder.
        std::error_code ignored;
        fs::rename(m_path / k_owner_lock, m_path / "old.lock", ignored);
        m_lock.reset();
        std::error_code error;
        fs::force_remove_all(m_path, error); // Installs such as Go's and Bazel's leave read-only folders.
        if (error) {
            print_warning(fmt::format(
                "cannot remove {}: {}; remove it yourself, under `podman unshare` if podman wrote there",
                m_path.string(), error.message()));
        }
    }

    const util::Path& path() const { return m_path; }

private:
    util::Path m_path;
    std::optional<util::FileLock> m_lock;
};

/// What a shell exits with for a program that it cannot find.
constexpr int k_not_found = 127;

/// Redirects standard output to standard error for its lifetime.
class StdoutRedirect : util::Immovable {
public:
    StdoutRedirect() { dup2(STDERR_FILENO, STDOUT_FILENO); }
    ~StdoutRedirect() { dup2(m_output.descriptor(), STDOUT_FILENO); }

private:
    util::File m_output{fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "standard output"};
};

/// The child's environment, the files that it refers to, and the redirection of its output.
class ChildSetup {
public:
    ChildSetup(const daemon::Daemon& daemon, const ChildOptions& options, bool json) {
        const bool scratch_is_usable = can_hold_programs(daemon.scratch()); // The wrappers are programs.
        if (options.fresh_home || !scratch_is_usable) {
            m_work.emplace(m_environment, daemon.scratch());
        }
        if (options.fresh_home) {
            const auto home = m_work->path() / "home";
            fs::create_directory(home);
            fs::permissions(home, fs::perms::owner_all);
            m_environment = env::with_fresh_home(m_environment, home);
        }
        const auto folder = (scratch_is_usable ? daemon.scratch() : m_work->path()) / "client";
        const auto setup = env::fit_to_user(
            env::make_setup(daemon.urls().at(0), daemon.authority(), options.setup), m_environment);
        env::write_files(setup, folder, m_environment);
        m_environment = env::apply(setup, folder, m_environment);
        for (const auto& name : options.unset) {
            m_environment.unset(name);
        }
        if (json) { // Standard output is reserved for the JSON report.
            m_redirect.emplace();
        }
    }

    const util::Environment& environment() const { return m_environment; }

private:
    util::Environment m_environment = util::Environment::current();
    std::optional<WorkFolder> m_work;
    std::optional<StdoutRedirect> m_redirect;
};

/// Waits for the child to exit, and forwards the signals that the terminal did not send it.
int supervise(util::Process& process, const util::SignalQueue& signals) {
    for (;;) {
        const auto signal = signals.wait();
        if (const auto status = process.try_wait()) {
            return *status;
        }
        if (signal.number != SIGCHLD && !signal.from_terminal) {
            process.signal(signal.number);
        }
    }
}

/// A Ctrl-C that came before the child started did not reach it, so it must prevent the start.
std::optional<int> status_if_interrupted(const util::SignalQueue& signals) {
    while (const auto number = signals.wait_for({})) {
        if (*number != SIGCHLD) {
            return k_exit_signalled + *number;
        }
    }
    return std::nullopt;
}

std::string remedy_for(const util::StartError& error, const util::Strings& command) {
    const auto& program = command[0];
    std::error_code unreachable;
    if (fs::exists(program, unreachable)) {
        const bool is_here = !util::contains(program, "/") && fs::is_regular_file(program, unreachable);
        return is_here && error.status == k_not_found
                   ? "It is in this folder, which is not on PATH. Write it as ./" + program
                   : error.remedy();
    }
    if (program.find_first_of(" \t\n&|;<>$`=") == std::string::npos) {
        return error.remedy();
    }
    auto script = program;
    for (std::size_t i = 1; i < command.size(); ++i) {
        script += ' ' + util::shell_quote(command[i]);
    }
    return "No shell reads the command. If it needs one, write it as: -- sh -c " +
           util::shell_quote(address::redact_text(script));
}

} // namespace

void require_program(const Invocation& invocation, std::string_view example) {
    if (invocation.program.empty()) {
        throw usage_error("there is no command to run", fmt::format("Put it after two dashes: {}", example));
    }
}

daemon::Settings private_daemon_settings() {
    return {.listen = {{http::asio::ip::address_v4::loopback(), 0}}, .is_private = true};
}

util::SignalQueue hold_child_signals() {
    return {SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};
}

ChildResult run_child(const Invocation& invocation, daemon::Daemon& daemon, const ChildOptions& options,
                      const util::SignalQueue& signals) {
    const ChildSetup setup(daemon, options, invocation.json);
    const util::Command command = {invocation.program, setup.environment()};
    const auto mounts =
        options.isolate
            ? std::optional(isolate::write_bind_mounts(daemon.scratch() / "system", daemon.authority()))
            : std::nullopt;
    if (const auto status = status_if_interrupted(signals)) {
        return {*status};
    }
    try {
        if (!options.isolate) {
            util::Process process(command);
            return {supervise(process, signals)};
        }
        isolate::Sandbox sandbox(command, daemon.urls().at(0).effective_port(), *mounts);
        auto sockets = sandbox.take_listeners();
        daemon.serve_isolated({std::move(sockets.proxy), std::move(sockets.transparent)});
        const int status = supervise(sandbox.process(), signals);
        return {status, sandbox.finish()};
    } catch (const util::StartError& error) {
        print_error(util::describe(
            util::Error(address::redact_text(error.what()), remedy_for(error, invocation.program))));
        return {error.status};
    }
}

} // namespace mirror::tool
