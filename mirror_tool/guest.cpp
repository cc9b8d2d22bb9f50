#include "guest.hpp"

#include "mirror/client/env/fresh_home.hpp"
#include "mirror/client/env/install.hpp"
#include "mirror/util/process.hpp"
#include "output.hpp"
#include "work_folder.hpp"

#include <fmt/core.h>

#include <fcntl.h>
#include <unistd.h>

namespace mirror::tool {
namespace {

/// What a shell exits with for a program that it cannot find.
constexpr int k_not_found = 127;

/// While it lives, standard output leads to standard error.
class OutputDiversion : util::Immovable {
public:
    OutputDiversion() { dup2(STDERR_FILENO, STDOUT_FILENO); }
    ~OutputDiversion() { dup2(m_output.descriptor(), STDOUT_FILENO); }

private:
    util::File m_output{fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "standard output"};
};

/// The guest's environment, the files that it names, and where its output goes.
class Lodging {
public:
    Lodging(const daemon::Daemon& daemon, const GuestOptions& options) {
        const bool scratch_will_do = can_hold_programs(daemon.scratch()); // The wrappers are programs.
        if (options.fresh_home || !scratch_will_do) {
            m_work.emplace(m_environment, daemon.scratch());
        }
        if (options.fresh_home) {
            const auto home = m_work->path() / "home";
            fs::create_directory(home);
            fs::permissions(home, fs::perms::owner_all);
            m_environment = env::with_fresh_home(m_environment, home);
        }
        const auto folder = (scratch_will_do ? daemon.scratch() : m_work->path()) / "client";
        const auto setup =
            env::fit_to_user(env::make_setup(daemon.urls().at(0), daemon.authority()), m_environment);
        env::write_files(setup, folder, m_environment);
        m_environment = env::apply(setup, folder, m_environment);
        if (options.json) {
            m_diversion.emplace();
        }
    }

    const util::Environment& environment() const { return m_environment; }

private:
    util::Environment m_environment = util::Environment::current();
    std::optional<WorkFolder> m_work;
    std::optional<OutputDiversion> m_diversion;
};

/// Waits for the command's end, passing on the signals that it would not get by itself.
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

/// A Ctrl-C from before the command started has not reached it, and must keep it from starting.
std::optional<int> status_if_interrupted(const util::SignalQueue& signals) {
    while (const auto number = signals.wait_for({})) {
        if (*number != SIGCHLD) {
            return k_exit_signalled + *number;
        }
    }
    return std::nullopt;
}

int report(const util::StartError& error, const std::string& program) {
    std::error_code unreachable;
    const bool is_here = !util::contains(program, "/") && fs::is_regular_file(program, unreachable);
    const auto advice = "It is in this folder, which is not on PATH. Write it as ./" + program;
    print_error(util::describe(
        util::Error(error.what(), is_here && error.status == k_not_found ? advice : error.remedy())));
    return error.status;
}

} // namespace

void declare_guest_json(Syntax& syntax, GuestOptions& options) {
    syntax.add_flag("--json", options.json,
                    "Print one JSON object at the end, and send the command's output to standard error");
}

void require_guest(const Invocation& invocation, std::string_view example) {
    if (invocation.program.empty()) {
        throw util::Error("there is no command to run", fmt::format("Put it after two dashes: {}", example),
                          util::Error::Kind::usage);
    }
}

daemon::Settings guest_settings() {
    return {.listen = {{http::asio::ip::address_v4::loopback(), 0}}, .is_private = true};
}

util::SignalQueue hold_guest_signals() {
    return {SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};
}

int run_guest(const util::Strings& program, daemon::Daemon& daemon, const GuestOptions& options,
              const util::SignalQueue& signals) {
    const Lodging lodging(daemon, options);
    if (const auto status = status_if_interrupted(signals)) {
        return *status;
    }
    try {
        util::Process process({program, lodging.environment()});
        return supervise(process, signals);
    } catch (const util::StartError& error) {
        return report(error, program[0]);
    }
}

GuestEnd run_isolated_guest(const util::Strings& program, daemon::Daemon& daemon, const GuestOptions& options,
                            const util::SignalQueue& signals) {
    const Lodging lodging(daemon, options);
    const auto covers = isolate::write_covers(daemon.scratch() / "system", daemon.authority());
    if (const auto status = status_if_interrupted(signals)) {
        return {*status};
    }
    try {
        isolate::Enclosure enclosure({program, lodging.environment()}, daemon.urls().at(0).effective_port(),
                                     covers);
        auto doors = enclosure.take_doors();
        daemon.serve_enclosed({std::move(doors.proxy), std::move(doors.transparent)});
        const int status = supervise(enclosure.process(), signals);
        return {status, enclosure.finish()};
    } catch (const util::StartError& error) {
        return {report(error, program[0])};
    }
}

} // namespace mirror::tool
