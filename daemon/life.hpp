#pragma once

#include "daemon.hpp"
#include "mirror/util/signals.hpp"

namespace mirror::daemon {

/// Reports the daemon ready, and returns once it has been told to stop and has drained. SIGHUP gives it what
/// `read_again` returns; if that throws, it stays as it was. `signals` holds SIGHUP, SIGINT and SIGTERM.
void live(Daemon& daemon, const util::SignalQueue& signals, const ServiceManager& manager,
          const std::function<Settings()>& read_again);

} // namespace mirror::daemon
