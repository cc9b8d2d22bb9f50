#pragma once

#include "mirror/util/json.hpp"

namespace mirror::util {

/// Converts a MessagePack map to JSON, with binary values in hex. Throws an Error for anything else.
json::object parse_msgpack_map(std::string_view bytes);

} // namespace mirror::util
