#pragma once

#include "mirror/util/process.hpp"

// What git's messages say about a failed exchange with a remote.

namespace mirror::git {

/// The Error is transient, unless git's message shows that retrying is useless.
util::Error remote_failure(const util::Outcome& outcome);
/// Throws that unless git succeeded.
void require_remote_success(const util::Outcome& outcome);

/// True for this machine's disk, a login, a rate limit or a lost connection. The opposite cannot be listed:
/// servers refuse one request in too many ways, even with a 403 or by hanging up at once.
bool would_any_request_fail(const util::Outcome& outcome);

} // namespace mirror::git
