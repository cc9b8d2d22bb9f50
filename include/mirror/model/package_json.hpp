#pragma once

#include "mirror/model/package.hpp"
#include "mirror/util/json.hpp"

#include <optional>

namespace mirror::model {

/// The ecosystem that is assumed where a package or a miss names none. The first formats knew no other.
constexpr const char* k_first_ecosystem = "pypi";

/// Adds the key "package" to `object`. A Python package gets the older key "python", for compatibility.
void write_package(util::json::object& object, const Package& package);
/// Returns nothing if there is neither key. Throws if the file name could be taken for a path.
std::optional<Package> read_package(const util::JsonFields& fields);

} // namespace mirror::model
