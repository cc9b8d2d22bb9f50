#include "mirror/address/git_rewrite.hpp"

#include "mirror/util/text.hpp"

namespace mirror::address {

std::optional<RepositoryUrl> before_git_rewrite(std::string_view url) {
    for (const auto& rewrite : k_git_rewrites) {
        if (util::consume_prefix(url, rewrite.prefix)) {
            return RepositoryUrl::parse(std::string(rewrite.original_prefix).append(url));
        }
    }
    return std::nullopt;
}

util::Url undo_git_rewrite(const util::Url& url) {
    const auto whole = url.str();
    const auto original = before_git_rewrite(util::cut(whole, "?").before);
    return original ? util::Url::parse("https://" + original->key() + url.query).value_or(url) : url;
}

} // namespace mirror::address
