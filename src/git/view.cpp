#include "mirror/git/view.hpp"

#include "mirror/git/exact_packs.hpp"
#include "mirror/git/history.hpp"
#include "mirror/util/error.hpp"

#include <fmt/core.h>

namespace mirror::git {
namespace {

/// Git cannot hold both "a" and "a/b", so a new ref replaces any that conflict with it in that way.
void set_ref(Refs& refs, const std::string& name, const std::string& id) {
    // Names under "name/" sort after `name`, so refs that come in order need no search for them.
    if (!refs.empty() && name < refs.rbegin()->first) {
        refs.erase(refs.lower_bound(name + '/'), refs.lower_bound(name + static_cast<char>('/' + 1)));
    }
    for (auto slash = name.find('/'); slash != std::string::npos; slash = name.find('/', slash + 1)) {
        refs.erase(name.substr(0, slash));
    }
    refs.insert_or_assign(refs.end(), name, id);
}

/// Old git never asks for a commit by id, so a plain clone has to bring every one that is held.
void add_pin_branches(const Repository& repository, const util::Strings& tips, Refs& refs) {
    std::vector<std::string_view> ids;
    for (const auto& [name, id] : refs) {
        if (name.starts_with(k_branch_prefix) || name.starts_with(k_tag_prefix)) {
            ids.emplace_back(id);
        }
    }
    const auto cloned = sorted_ids(ids);
    util::Strings others;
    std::ranges::set_difference(tips, cloned, std::back_inserter(others));
    for (const auto& id : unreached_tips(repository, cloned, others)) {
        refs[std::string(k_branch_prefix) + pin_branch(id)] = id;
    }
}

} // namespace

Advertisement unite_refs(std::span<const Contents> parts) {
    Advertisement united;
    const Contents* head_source = &parts.front();
    for (const auto& part : parts) {
        for (const auto& [name, id] : part.refs) {
            set_ref(united.refs, name, id);
        }
        if (!part.submodule || head_source->submodule) {
            head_source = &part;
        }
    }
    const auto branch = std::string(k_branch_prefix) + head_source->default_branch;
    const auto packed = united.refs.find(branch);
    if (packed != united.refs.end() && packed->second != head_source->head) {
        united.head = head_source->head;
    } else {
        set_ref(united.refs, branch, head_source->head);
        united.head = branch;
    }
    return united;
}

util::Strings unite_history(Repository& repository, std::span<const Contents> parts) {
    util::Strings tips;
    std::set<std::string> candidates;
    for (const auto& part : parts) {
        util::append(tips, part.tips());
        candidates.insert(part.shallow.begin(), part.shallow.end());
    }

    const auto parents = parents_of(repository, {candidates.begin(), candidates.end()});
    std::set<std::string> absent;
    for (const auto& commit : parents) {
        absent.insert(commit.second.begin(), commit.second.end());
    }
    // Mere presence is not enough: an object may be left over from a snapshot that is gone.
    for (const auto& part : parts) {
        if (absent.empty()) {
            break;
        }
        repository.set_shallow(part.shallow);
        for (const auto& held : reachable_among(repository, part.tips(), absent)) {
            absent.erase(held);
        }
    }

    util::Strings boundary;
    for (const auto& [commit, own] : parents) {
        if (std::ranges::any_of(own, [&](const auto& parent) { return absent.contains(parent); })) {
            boundary.push_back(commit);
        }
    }
    repository.set_shallow(boundary);
    return parts.size() == 1 ? std::move(tips) : sorted_ids({tips.begin(), tips.end()});
}

View::View(const util::Path& scratch, const std::vector<util::Path>& object_folders,
           std::span<const Contents> parts)
    : m_folder(scratch), m_repository(m_folder.path()) {
    m_repository.borrow(object_folders);
    m_tips = unite_history(m_repository, parts);
    // Git would leave out the ref of a missing object, and a clone would succeed without it.
    if (const auto id = first_missing(m_repository, m_tips)) {
        throw util::Error(fmt::format("git object {} is missing", *id));
    }
    m_is_shallow = !m_repository.shallow().empty();
    auto united = unite_refs(parts);
    add_pin_branches(m_repository, m_tips, united.refs);
    m_repository.set_refs(united.refs);
    m_repository.set_head(united.head);
    m_refs = std::move(united.refs);
}

bool View::has_name_like(const std::string& start) const {
    const auto has_under = [&](std::string_view prefix) {
        const auto whole = std::string(prefix) + start;
        const auto next = m_refs.lower_bound(whole);
        return next != m_refs.end() && next->first.starts_with(whole);
    };
    return has_under(k_branch_prefix) || has_under(k_tag_prefix) || has_under("refs/");
}

bool View::has_ref(const std::string& name) const {
    const auto has_under = [&](std::string_view prefix) {
        return m_refs.contains(std::string(prefix) + name);
    };
    return has_under("") || has_under(k_branch_prefix) || has_under(k_tag_prefix) || has_under("refs/");
}

std::optional<std::string> View::first_unheld(const util::Strings& wants) const {
    util::Strings unknown;
    std::ranges::copy_if(wants, std::back_inserter(unknown),
                         [&](const auto& id) { return !std::ranges::binary_search(m_tips, id); });
    if (unknown.empty()) {
        return std::nullopt;
    }
    const std::scoped_lock lock(m_mutex);
    std::erase_if(unknown, [&](const auto& id) { return m_found_commits.contains(id); });
    auto types = object_types(m_repository, unknown);
    std::set<std::string> commits;
    for (const auto& id : unknown) {
        // Trees and blobs are allowed: a partial clone asks for them, and learns their ids from a commit.
        if (types[id].empty() || types[id] == "tag") {
            return id;
        }
        if (types[id] == "commit") {
            commits.insert(id);
        }
    }
    for (const auto& held : reachable_among(m_repository, m_tips, commits)) {
        m_found_commits.insert(commits.extract(held));
    }
    return commits.empty() ? std::nullopt : std::optional(*commits.begin());
}

std::vector<Pack> View::packs_for(const FullClone& clone) const {
    auto packs = exact_packs(m_repository, m_tips);
    util::Strings unwanted;
    std::ranges::set_difference(m_tips, clone.wants, std::back_inserter(unwanted));
    if (packs.empty() || unwanted.empty()) {
        return packs;
    }
    // Tips that it does not name come anyway if they lie in its history, as an older snapshot's head does.
    const auto commits = peel_to_commits(m_repository, unwanted);
    const auto may_come = [&](const std::string& tip) {
        const auto commit = commits.find(tip);
        return commit != commits.end() && (commit->second == tip || clone.includes_tags);
    };
    if (!std::ranges::all_of(unwanted, may_come) ||
        !unreached_tips(m_repository, clone.wants, unwanted).empty()) {
        packs.clear();
    }
    return packs;
}

util::Command View::upload_pack(std::string_view protocol, bool advertise) const {
    util::Strings arguments = {
        "-c",          "uploadpack.allowFilter=true",
        "-c",          "uploadpack.allowAnySHA1InWant=true",
        "-c",          "uploadpack.allowReachableSHA1InWant=true", // For git before 2.11.
        "upload-pack", "--stateless-rpc"};
    if (advertise) {
        arguments.emplace_back("--advertise-refs");
    }
    arguments.push_back(m_repository.path());
    auto command = m_repository.command(arguments);
    command.environment.unset("GIT_DIR");
    command.environment.set("GIT_PROTOCOL", protocol);
    return command;
}

} // namespace mirror::git
