#pragma once

#include "mirror/ecosystems/ecosystem.hpp"

namespace mirror::ecosystems::go {

/// The name of this ecosystem's row.
constexpr const char* k_name = "go";

/// A module's path or version as a proxy's URLs have it, with "!x" for each capital.
std::string escaped(std::string_view text);
/// `extension` is ".zip" or ".mod".
model::Package make_package(std::string_view module, std::string_view version, std::string_view extension);

std::optional<Answer> answer(const IndexRequest& request);
std::vector<PinnedFile> resolve_go_sum(const LockFile& lock, PackContext& context);

} // namespace mirror::ecosystems::go
