#pragma once

#include "mirror/model/package.hpp"
#include "mirror/util/json.hpp"

#include <optional>

namespace mirror::model {

/// The ecosystem of a package or a miss that names none. The released formats and JSON keys know no other.
constexpr const char* k_first_ecosystem = "pypi";

/// Adds the key "package" to `object`, or for the first ecosystem its released key, "python".
void write_package(util::json::object& object, const Package& package);
/// Nothing if there is neither key. Throws for a file name that could pass for a path.
std::optional<Package> read_package(const util::JsonFields& fields);

} // namespace mirror::model
