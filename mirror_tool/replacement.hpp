#pragma once

#include "mirror/store/replaced.hpp"
#include "output.hpp"

namespace mirror::tool {

/// Says briefly what has changed, if `after` has replaced a snapshot.
void report_replacement(const std::optional<model::Snapshot>& before, const model::Snapshot& after,
                        Stream stream);

/// Standard output, unless JSON or a bundle goes there.
inline Stream report_stream(bool is_output_taken) {
    return is_output_taken ? Stream::errors : Stream::output;
}

} // namespace mirror::tool
