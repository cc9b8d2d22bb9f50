#include "forge_states.hpp"

namespace mirror::pack {
namespace {

/// Each guess costs a whole archive.
constexpr std::size_t k_most_moved_branches = 6;
/// Git lengthens abbreviations as a repository and its forks grow.
constexpr int k_longest_abbreviation = 12;

std::string branch_ref(std::string_view name) {
    return std::string(git::k_branch_prefix).append(name);
}

/// The branches that may have been at the commit once. Those that are named for a release come first.
util::Strings moved_branches(const git::Listing& listing, const std::string& ref, const std::string& commit) {
    util::Strings names;
    for (const auto& [name, id] : listing.refs) {
        if (name.starts_with(git::k_branch_prefix) && id != commit &&
            name != branch_ref(listing.default_branch)) {
            names.push_back(name);
        }
    }
    const auto version = ref.substr(std::min(ref.find_first_of("0123456789"), ref.size()));
    const auto series = version.substr(0, version.find('.', version.find('.') + 1));
    const auto rank = [&](const std::string& name) {
        const bool is_usual = util::has({"dev", "develop", "main", "master", "release", "stable"},
                                        name.substr(git::k_branch_prefix.size()));
        return std::pair(series.empty() || !util::contains(name, series), !is_usual);
    };
    std::stable_sort(names.begin(), names.end(),
                     [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
    names.resize(std::min(names.size(), k_most_moved_branches));
    return names;
}

std::vector<ForgeState> likely_refs(const git::Listing& listing, const std::string& ref,
                                    const std::string& commit, bool with_branches) {
    std::vector<ForgeState> states;
    const auto head = branch_ref(listing.default_branch);
    const auto add = [&](git::Refs refs, const util::Strings& branches, const std::string& default_branch) {
        for (const auto& name : with_branches ? branches : util::Strings()) {
            refs[name] = commit;
        }
        if (ForgeState state = {std::move(refs), default_branch}; std::ranges::count(states, state) == 0) {
            states.push_back(std::move(state));
        }
    };
    util::Strings branches;
    for (const auto& branch : refs_at(listing, commit, git::k_branch_prefix)) {
        branches.push_back(branch.first);
    }
    auto with_head = branches;
    with_head.push_back(head);

    const auto tags = refs_at(listing, commit, git::k_tag_prefix);
    auto own_tag = tags; // The others may have come later.
    std::erase_if(own_tag, [&](const auto& tag) {
        return tag.first != ref && tag.first.substr(git::k_tag_prefix.size()) != ref;
    });
    for (const auto& some : {tags, own_tag}) {
        add(some, branches, head);
        add(some, with_head, head);
        add(some, {}, head);
        add(some, {head}, head);
    }
    if (with_branches) {
        add(tags, {branch_ref("master")}, branch_ref("master")); // Before the default branch was renamed.
        for (const auto& name : moved_branches(listing, ref, commit)) {
            add(tags, {name}, head);
            add(tags, {name, head}, head);
        }
    }
    return states;
}

} // namespace

Placeholders::Placeholders(std::string_view formats)
    : name_refs(util::contains_any(formats, {"%d", "%D", "%+d", "%+D", "% d", "% D", "%(decorate"})),
      abbreviate(util::contains_any(formats, {"%h", "%t", "%p", "%+h", "% h"})),
      describe(util::contains(formats, "%(describe")) {}

git::Refs refs_at(const git::Listing& listing, const std::string& commit, std::string_view prefix) {
    auto refs = listing.refs;
    std::erase_if(refs, [&](const auto& ref) {
        const auto peeled = listing.peeled.find(ref.first);
        return !ref.first.starts_with(prefix) ||
               (peeled == listing.peeled.end() ? ref.second : peeled->second) != commit;
    });
    return refs;
}

std::vector<ForgeState> likely_states(const git::Listing& listing, const std::string& ref,
                                      const std::string& commit, const Placeholders& placeholders,
                                      bool with_history) {
    auto states = placeholders.name_refs || placeholders.describe
                      ? likely_refs(listing, ref, commit, placeholders.name_refs)
                      : std::vector<ForgeState>{{{}, branch_ref(listing.default_branch)}};
    if (with_history) {
        const auto own = refs_at(listing, commit, git::k_tag_prefix);
        auto others = listing.refs;
        std::erase_if(others, [&](const auto& other) {
            return !other.first.starts_with(git::k_tag_prefix) || own.contains(other.first);
        });
        for (auto& state : states) {
            state.refs.insert(others.begin(), others.end());
        }
    }
    // Without history, %(describe) can only give a tag of the commit itself, which has no id after it.
    if (placeholders.abbreviate || with_history) {
        for (std::size_t i = 0; states[i].abbreviation < k_longest_abbreviation; ++i) {
            auto longer = states[i];
            ++longer.abbreviation;
            states.push_back(std::move(longer));
        }
    }
    return states;
}

} // namespace mirror::pack
