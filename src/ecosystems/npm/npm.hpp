#pragma once

#include "mirror/ecosystems/ecosystem.hpp"

namespace mirror::ecosystems::npm {

/// The name of this ecosystem's row.
constexpr const char* k_name = "npm";

/// REGISTRY/[@SCOPE/]NAME/-/NAME-VERSION.tgz. The package's name has its scope.
std::optional<model::Package> package_at(const util::Url& url);
/// The package.json in a tarball.
std::optional<std::string> read_package_json(const util::FileSlice& content);

/// A package's list of versions is at /NAME. Yarn and pnpm have "npm/" in their User-Agent too.
bool is_packument(const util::Url& url, const http::Headers& request);
std::optional<Answer> answer(const IndexRequest& request);
std::optional<std::string> relink_packument(std::string_view text, const FetchedPage& page);

std::vector<PinnedFile> resolve(const std::vector<model::PackageEntry>& entries, PackContext& context);
/// Whether the npm that installs will have the lock too.
enum class Client { has_lock, has_no_lock };
std::vector<PinnedFile> read_package_lock(const LockFile& lock, PackContext& context, Client client);

} // namespace mirror::ecosystems::npm
