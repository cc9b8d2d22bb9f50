#pragma once

#include "daemon.hpp"

#include <stop_token>

// What mirror itself needs of a machine.

namespace mirror::doctor {

Finding check_git_version(const util::Environment& environment, const std::stop_token& stop);

/// Opens the store if there is one. A shell that uses a daemon needs none, so for `is_client` a fault is only
/// a warning.
Finding check_store(const Subject& subject, bool is_client);
util::Path store_root_of(const Subject& subject);
/// The path, or the nearest folder above it that is there.
util::Path nearest_existing(const util::Path& path);

Findings check_store_disk(const Subject& subject);
Finding check_temporary_disk(const util::Environment& environment);
Finding check_daemon_disk(const Daemon& daemon);

} // namespace mirror::doctor
