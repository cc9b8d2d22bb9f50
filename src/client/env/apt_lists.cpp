#include "mirror/client/env/apt_lists.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/ecosystems/apt/sources.hpp"

#include <fmt/core.h>

namespace mirror::env {

util::Strings command_for_whole_apt_lists(const util::Strings& asked, const util::Path& folder) {
    const auto is_used = [&](const std::string& line) {
        const auto root = address::masked(ecosystems::apt::Source::parse(line).value().url).str();
        return std::ranges::any_of(asked, [&](const std::string& url) { return url.starts_with(root); });
    };
    if (std::ranges::none_of(ecosystems::apt::read_own_sources().lines, is_used)) {
        return {};
    }
    fs::create_directories(folder / "lists/partial");
    // The hooks of an update would change the system's own state.
    util::write_file(folder / "apt.conf", fmt::format(R"(#clear APT::Update;
Dir::State::lists "{0}/lists";
Dir::Cache::pkgcache "";
Dir::Cache::srcpkgcache "";
Acquire::GzipIndexes "true";
)",
                                                      folder.string()));
    return {"apt-get", "-qq", "-c", folder / "apt.conf", "update"};
}

} // namespace mirror::env
