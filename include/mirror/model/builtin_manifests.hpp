#pragma once

#include <map>
#include <string>
#include <string_view>

namespace mirror::model {

/// The text of each file in manifests/, by its name without .toml.
const std::map<std::string, std::string_view>& builtin_manifests();

} // namespace mirror::model
