#pragma once

#include "mirror/client/doctor/finding.hpp"
#include "mirror/util/environment.hpp"
#include "probe.hpp"

namespace mirror::doctor {

/// True for a daemon's own refusal or error.
bool is_from_mirror(const Probe& probe);
/// The status of an answer, or why there was none.
std::string describe_answer(const Probe& probe);
Cure read_its_log();

/// Why no daemon answered at `server`.
Finding explain_unreachable(const util::Url& server, const Probe& probe,
                            const util::Environment& environment);

} // namespace mirror::doctor
