#pragma once

#include "mirror/address/repository_url.hpp"

#include <array>

// Git cannot be given a proxy for git:// and ssh, so clients are told to rewrite such URLs to http ones on a
// host that does not exist, and the daemon turns them back. Such a rewritten URL is a "detour".

namespace mirror::address {

struct Detour {
    std::string_view original_prefix;
    std::string_view prefix;
};

constexpr std::array<Detour, 3> k_git_detours = {{
    {"git://", "http://mirror.invalid/git/"},
    {"ssh://", "http://mirror.invalid/ssh/"},
    {"git@", "http://mirror.invalid/scp/"},
}};

/// The repository as the client wrote it; nothing if `url` is not a detour.
std::optional<RepositoryUrl> before_git_detour(std::string_view url);

/// The https URL that a detour stands for; any other URL as it is.
util::Url undo_git_detour(const util::Url& url);

} // namespace mirror::address
