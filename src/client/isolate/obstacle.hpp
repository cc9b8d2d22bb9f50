#pragma once

#include "mirror/util/error.hpp"

namespace mirror::isolate {

/// A step towards isolation that the system would not allow.
struct Obstacle : std::runtime_error {
    Obstacle(const std::string& action, int error_code) : std::runtime_error(action), code(error_code) {}

    /// For the user: says which setting forbids namespaces, if one does, and how to change it.
    util::Error explained() const;

    int code;
};

/// Unless `succeeded`, throws an Obstacle with errno.
void require(bool succeeded, std::string_view action);

} // namespace mirror::isolate
