#include "mirror/git/named_refs.hpp"

#include "mirror/git/contents.hpp"
#include "mirror/util/utf8.hpp"

namespace mirror::git {

util::Strings named_refs(const UploadRequest& request) {
    constexpr std::size_t k_most = 100;
    constexpr std::size_t k_shortest_abbreviation = 7;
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
        if (name != "HEAD" && !is_commit && is_plain_ref(name) && util::has(request.ref_prefixes, name)) {
            util::add_once(names, name);
        }
    }
    return names;
}

bool is_plain_ref(const std::string& name) {
    return !name.starts_with('-') && is_ref_name("refs/" + name) &&
           util::printable(util::as_valid_utf8(name)) == name;
}

} // namespace mirror::git
