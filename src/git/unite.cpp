#include "mirror/git/unite.hpp"

#include "mirror/git/history.hpp"

namespace mirror::git {
namespace {

/// Git cannot hold both "a" and "a/b", so a new ref displaces any that it is inside or around.
void set_ref(Refs& refs, const std::string& name, const std::string& id) {
    refs.erase(refs.lower_bound(name + '/'), refs.lower_bound(name + static_cast<char>('/' + 1)));
    for (auto slash = name.find('/'); slash != std::string::npos; slash = name.find('/', slash + 1)) {
        refs.erase(name.substr(0, slash));
    }
    refs[name] = id;
}

} // namespace

Advertisement unite_refs(std::span<const Contents> parts) {
    Advertisement united;
    const Contents* leader = &parts.front();
    for (const auto& part : parts) {
        for (const auto& [name, id] : part.refs) {
            set_ref(united.refs, name, id);
        }
        if (!part.submodule || leader->submodule) {
            leader = &part;
        }
    }
    const auto branch = std::string(k_branch_prefix) + leader->default_branch;
    const auto packed = united.refs.find(branch);
    if (packed != united.refs.end() && packed->second != leader->head) {
        united.head = leader->head;
    } else {
        set_ref(united.refs, branch, leader->head);
        united.head = branch;
    }
    return united;
}

util::Strings unite_history(Repository& repository, std::span<const Contents> parts) {
    std::set<std::string> tips;
    std::set<std::string> candidates;
    for (const auto& part : parts) {
        const auto own = part.tips();
        tips.insert(own.begin(), own.end());
        candidates.insert(part.shallow.begin(), part.shallow.end());
    }

    const auto parents = parents_of(repository, {candidates.begin(), candidates.end()});
    std::set<std::string> absent;
    for (const auto& commit : parents) {
        absent.insert(commit.second.begin(), commit.second.end());
    }
    // Mere presence is not enough: an object may be left over from a snapshot that is gone.
    for (const auto& part : parts) {
        repository.set_shallow(part.shallow);
        for (const auto& held : reachable_among(repository, part.tips(), absent)) {
            absent.erase(held);
        }
    }

    util::Strings boundary;
    for (const auto& [commit, own] : parents) {
        if (std::any_of(own.begin(), own.end(),
                        [&](const auto& parent) { return absent.contains(parent); })) {
            boundary.push_back(commit);
        }
    }
    repository.set_shallow(boundary);
    return {tips.begin(), tips.end()};
}

} // namespace mirror::git
