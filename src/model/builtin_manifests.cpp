#include "mirror/model/builtin_manifests.hpp"

namespace mirror::model {

const std::map<std::string, std::string_view>& builtin_manifests() {
    static const std::map<std::string, std::string_view> k_manifests = {
#include "builtin_manifests.inc" // Written by cmake/Embed.cmake.
    };
    return k_manifests;
}

} // namespace mirror::model
