#include "mirror/address/git_detour.hpp"

#include "mirror/util/text.hpp"

namespace mirror::address {

util::Url undo_git_detour(const util::Url& url) {
    const auto whole = url.str();
    for (const auto& detour : k_git_detours) {
        std::string_view rest = util::cut(whole, "?").before;
        if (!util::consume_prefix(rest, detour.prefix)) {
            continue;
        }
        const auto original = RepositoryUrl::parse(std::string(detour.original_prefix).append(rest));
        if (const auto web =
                original ? util::Url::parse("https://" + original->key() + url.query) : std::nullopt) {
            return *web;
        }
    }
    return url;
}

} // namespace mirror::address
