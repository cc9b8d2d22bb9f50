#include "mirror/pack/ref_selection.hpp"

#include "mirror/util/text.hpp"

#include <fmt/core.h>

#include <cstring>
#include <set>

namespace mirror::pack {
namespace {

constexpr std::size_t k_shortest_abbreviation = 7;

std::string short_name(std::string_view name) {
    if (!util::consume_prefix(name, git::k_branch_prefix)) {
        util::consume_prefix(name, git::k_tag_prefix);
    }
    return std::string(name);
}

std::string head_pattern(const model::GitEntry& entry) {
    if (!entry.head.empty()) {
        return entry.head;
    }
    return entry.refs.empty() ? "HEAD" : entry.refs[0];
}

std::string commit_of(const git::Listing& listing, const std::string& name) {
    return listing.peeled.contains(name) ? listing.peeled.at(name) : listing.refs.at(name);
}

util::Error no_match(const std::string& pattern, const git::Listing& listing) {
    util::Strings names;
    for (const auto& ref : listing.refs) {
        names.push_back(short_name(ref.first));
    }
    if (names.empty()) {
        return util::Error("the repository is empty", "Check the URL.");
    }
    return util::Error(
        pattern == "HEAD" ? "it has no default branch"
                          : fmt::format("no branch or tag matches \"{}\"", pattern),
        fmt::format(R"(Check the name after the @, or a manifest's "refs" and "head". The nearest is "{}".)",
                    util::nearest(pattern, names)));
}

/// The names that start as the pattern does, so that a manifest of many names is not matched against them
/// all.
std::set<std::string> candidates_for(const std::string& pattern, const git::Refs& refs) {
    const auto wildcard = pattern.find_first_of("*?[\\");
    std::set<std::string> names;
    for (const std::string_view prefix : {std::string_view(), git::k_branch_prefix, git::k_tag_prefix}) {
        const auto start = std::string(prefix) + pattern.substr(0, wildcard);
        for (auto ref = refs.lower_bound(start);
             ref != refs.end() &&
             (wildcard == std::string::npos ? ref->first == start : ref->first.starts_with(start));
             ++ref) {
            names.insert(ref->first);
        }
    }
    return names;
}

/// Adds what `pattern` matches. Returns the commit to use if the pattern names the head.
std::string add_matches(RefSelection& selection, const std::string& pattern, const git::Listing& listing,
                        const std::string& pinned) {
    const auto full =
        pattern == "HEAD" ? std::string(git::k_branch_prefix) + listing.default_branch : pattern;
    util::Strings names;
    for (const auto& name : candidates_for(full, listing.refs)) {
        const auto& id = listing.refs.at(name);
        const bool is_detached_from = pattern == "HEAD" && id != listing.head;
        if (!is_detached_from &&
            util::matches_glob(full, full.starts_with("refs/") ? name : short_name(name))) {
            selection.refs[name] = id;
            names.push_back(name);
        }
    }
    if (names.empty()) {
        auto id = pattern == "HEAD" ? listing.head : util::to_lower(pattern);
        if (!util::is_hex(id) || id.size() < k_shortest_abbreviation) {
            throw no_match(pattern, listing);
        }
        util::add_once(selection.commits, id);
        return id;
    }
    // Prefer the pinned commit, then the highest version. A branch beats a tag of the same name, as in `git
    // clone -b`.
    const auto is_worse = [&](const auto& a, const auto& b) {
        const bool a_pinned = commit_of(listing, a) == pinned;
        const bool b_pinned = commit_of(listing, b) == pinned;
        return a_pinned != b_pinned ? b_pinned : strverscmp(short_name(a).c_str(), short_name(b).c_str()) < 0;
    };
    return commit_of(listing, *std::ranges::max_element(names, is_worse));
}

} // namespace

RefSelection select_refs(const model::GitEntry& entry, const git::Listing& listing) {
    RefSelection selection;
    for (const auto& pattern : entry.refs.empty() ? util::Strings{"HEAD"} : entry.refs) {
        add_matches(selection, pattern, listing, entry.commit);
    }
    selection.head = add_matches(selection, head_pattern(entry), listing, entry.commit);
    if (!util::has(selection.commits, selection.head)) {
        require_pinned_commit(entry, selection.head);
    }
    return selection;
}

void require_pinned_commit(const model::GitEntry& entry, const std::string& head) {
    if (!entry.commit.empty() && entry.commit != head) {
        throw util::Error(
            fmt::format("commit mismatch for {}: expected {}, got {}", head_pattern(entry), entry.commit,
                        head),
            "It has moved upstream, or the pin is wrong. To pack the pinned commit, set head to its id.");
    }
}

} // namespace mirror::pack
