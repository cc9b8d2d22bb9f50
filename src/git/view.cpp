#include "mirror/git/view.hpp"

#include "mirror/git/history.hpp"
#include "mirror/git/unite.hpp"
#include "mirror/util/error.hpp"

#include <fmt/core.h>

namespace mirror::git {
namespace {

/// Old git never asks for a commit by id, so a plain clone has to bring every one that is held.
void add_pin_branches(const Repository& repository, const util::Strings& tips, Refs& refs) {
    std::set<std::string> cloned;
    for (const auto& [name, id] : refs) {
        if (name.starts_with(k_branch_prefix) || name.starts_with(k_tag_prefix)) {
            cloned.insert(id);
        }
    }
    util::Strings others;
    std::set_difference(tips.begin(), tips.end(), cloned.begin(), cloned.end(), std::back_inserter(others));
    for (const auto& id : unreached_tips(repository, {cloned.begin(), cloned.end()}, others)) {
        refs[std::string(k_branch_prefix) + pin_branch(id)] = id;
    }
}

} // namespace

View::View(const util::Path& scratch, const std::vector<util::Path>& object_folders,
           std::span<const Contents> parts)
    : m_folder(scratch), m_repository(m_folder.path()) {
    m_repository.borrow(object_folders);
    m_tips = unite_history(m_repository, parts);
    // Git would leave out the ref of a missing object, and a clone would succeed without it.
    const auto present = object_types(m_repository, m_tips);
    for (const auto& id : m_tips) {
        if (!present.contains(id)) {
            throw util::Error(fmt::format("git object {} is missing", id));
        }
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
    std::copy_if(wants.begin(), wants.end(), std::back_inserter(unknown),
                 [&](const auto& id) { return !std::binary_search(m_tips.begin(), m_tips.end(), id); });
    if (unknown.empty()) {
        return std::nullopt;
    }
    const std::scoped_lock lock(m_mutex);
    std::erase_if(unknown, [&](const auto& id) { return m_found_commits.contains(id); });
    auto types = object_types(m_repository, unknown);
    std::set<std::string> commits;
    for (const auto& id : unknown) {
        // Trees and blobs pass, because partial clones want them, and know them from a commit.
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
