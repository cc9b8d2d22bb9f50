#pragma once

#include <functional>
#include <string_view>

namespace mirror::util {

/// Takes a stream of bytes, piece by piece. A piece is valid only during the call.
using Sink = std::function<void(std::string_view)>;

/// A sink that hands each record to `on_record`, without its ending. Any of `endings` ends a record.
Sink by_record(std::string_view endings, Sink on_record);

} // namespace mirror::util
