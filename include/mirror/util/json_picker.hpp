#pragma once

#include "mirror/util/json.hpp"

namespace mirror::util {

/// Reads a JSON document that is too large for memory, and returns the objects two levels down, as in
/// {"A": {"KEY": {...}}}, whose key `is_wanted`. `copy` streams the document. Throws if it is not JSON.
json::object pick_json_objects(const std::function<void(const Sink&)>& copy,
                               const std::function<bool(const std::string& key)>& is_wanted);

} // namespace mirror::util
