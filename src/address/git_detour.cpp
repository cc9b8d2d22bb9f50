#include "mirror/address/git_detour.hpp"

#include "mirror/util/text.hpp"

namespace mirror::address {

std::optional<RepositoryUrl> before_git_detour(std::string_view url) {
    for (const auto& detour : k_git_detours) {
        if (util::consume_prefix(url, detour.prefix)) {
            return RepositoryUrl::parse(std::string(detour.original_prefix).append(url));
        }
    }
    return std::nullopt;
}

util::Url undo_git_detour(const util::Url& url) {
    const auto whole = url.str();
    const auto original = before_git_detour(util::cut(whole, "?").before);
    return original ? util::Url::parse("https://" + original->key() + url.query).value_or(url) : url;
}

} // namespace mirror::address
