#pragma once

#include "mirror/model/builtin_manifests.hpp"
#include "mirror/util/text.hpp"

namespace mirror::tool {

inline util::Strings builtin_names() {
    util::Strings names;
    for (const auto& builtin : model::builtin_manifests()) {
        names.push_back(builtin.first);
    }
    return names;
}

} // namespace mirror::tool
