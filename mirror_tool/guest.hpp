#pragma once

#include "command.hpp"
#include "daemon/daemon.hpp"
#include "mirror/client/isolate/enclosure.hpp"
#include "mirror/util/signals.hpp"

// The program that `run` and `record` start, with a daemon of its own.
namespace mirror::tool {

struct GuestOptions {
    bool fresh_home = false;
    /// Standard output is kept for a report, so the guest's goes to standard error.
    bool json = false;
};

void declare_guest_json(Syntax& syntax, GuestOptions& options);

/// Throws a usage Error unless a program follows the two dashes.
void require_guest(const Invocation& invocation, std::string_view example);

/// For a daemon on a free loopback port that answers only this user.
daemon::Settings guest_settings();

/// The signals that a guest is given. Make this before any thread starts.
util::SignalQueue hold_guest_signals();

/// Runs the program to its end, with its downloads sent to the daemon. Returns its exit status.
int run_guest(const util::Strings& program, daemon::Daemon& daemon, const GuestOptions& options,
              const util::SignalQueue& signals);

struct GuestEnd {
    int status;
    std::vector<isolate::RefusedPort> refused{};
};

/// As `run_guest`, in namespaces where the daemon is all that the program can reach.
GuestEnd run_isolated_guest(const util::Strings& program, daemon::Daemon& daemon, const GuestOptions& options,
                            const util::SignalQueue& signals);

} // namespace mirror::tool
