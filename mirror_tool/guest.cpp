#include "guest.hpp"

#include "mirror/clientenv/install.hpp"
#include "mirror/util/process.hpp"
#include "output.hpp"

#include <fmt/core.h>

namespace mirror::tool {
namespace {

/// Runs the command to its end, passing on the signals that it would not get by itself.
int supervise(const util::Command& command, const util::SignalQueue& signals) {
    try {
        util::Process process(command);
        for (;;) {
            const auto signal = signals.wait();
            if (const auto status = process.try_wait()) {
                return *status;
            }
            if (signal.number != SIGCHLD && !signal.from_terminal) {
                process.signal(signal.number);
            }
        }
    } catch (const util::StartError& error) {
        print_message("error: " + util::describe(error));
        return error.status;
    }
}

} // namespace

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
    const auto folder = daemon.scratch() / "client";
    auto environment = util::Environment::current();
    if (options.fresh_home) {
        std::filesystem::create_directory(daemon.scratch() / "home");
        environment.set("HOME", (daemon.scratch() / "home").string());
    }
    const auto setup =
        clientenv::fit_to_user(clientenv::make_setup(daemon.urls().at(0), daemon.authority()), environment);
    clientenv::write_files(setup, folder, environment);
    return supervise({program, clientenv::apply(setup, folder, environment)}, signals);
}

} // namespace mirror::tool
