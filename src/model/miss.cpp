#include "mirror/model/miss.hpp"

#include <fmt/core.h>

namespace mirror::model {

std::string Miss::key() const {
    return util::join({kind, describe(), ecosystem, runtime, platform, own_index ? "own" : ""}, " ");
}

std::string Miss::describe() const {
    return detail.empty() ? url : fmt::format("{} ({} {})", url, kind, detail);
}

std::optional<address::RepositoryUrl> Miss::repository() const {
    if (kind != k_file) {
        return kind == k_package ? std::nullopt : address::RepositoryUrl::parse(url);
    }
    const auto lfs = util::cut(url, "/info/lfs/objects/");
    return util::is_lower_hex(lfs.after, 64) ? address::RepositoryUrl::parse(lfs.before) : std::nullopt;
}

} // namespace mirror::model
