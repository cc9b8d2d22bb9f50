#include "mirror/git/named_refs.hpp"

#include "mirror/git/contents.hpp"

#include <set>

namespace mirror::git {

util::Strings named_refs(const UploadRequest& request) {
    constexpr std::size_t k_most = 100;
    constexpr std::size_t k_shortest_abbreviation = 7;
    const std::set<std::string_view> prefixes(request.ref_prefixes.begin(), request.ref_prefixes.end());
    util::Strings names;
    for (std::string_view prefix : request.ref_prefixes) {
        // Git asks for each place where a name might be. Only the last of them cannot come from a glob.
        if (names.size() == k_most || !util::consume_prefix(prefix, "refs/remotes/") ||
            !util::consume_suffix(prefix, "/HEAD")) {
            continue;
        }
        const std::string name(prefix);
        // Scripts try a short commit id first, which no server takes, and then fetch everything.
        const bool is_commit = util::is_hex(name) && name.size() >= k_shortest_abbreviation;
        if (name != "HEAD" && !is_commit && is_plain_ref(name) && prefixes.contains(name)) {
            util::add_once(names, name);
        }
    }
    return names;
}

bool is_plain_ref(const std::string& name) {
    return !name.starts_with('-') && is_ref_name("refs/" + name) && util::printable(name) == name;
}

} // namespace mirror::git
