#include "mirror/git/tree.hpp"

#include "mirror/git/history.hpp"
#include "mirror/util/bounded.hpp"

#include <fmt/core.h>

namespace mirror::git {
namespace {

constexpr std::string_view k_nul{"\0", 1};

using Settings = std::map<std::string, std::string>;

/// The settings of each submodule, by its path. Names often differ from paths.
std::map<std::string, Settings> read_gitmodules(const Repository& repository, const std::string& blob) {
    std::map<std::string, Settings> by_name;
    std::map<std::string, std::string> name_by_path; // Of two sections with one path, git takes the later.
    repository.run({"config", "--no-includes", "--null", "--list", "--blob", blob}, {},
                   util::by_record(k_nul, [&](std::string_view record) {
                       auto setting = util::cut(record, "\n");
                       if (util::consume_prefix(setting.before, "submodule.")) {
                           const auto dot = setting.before.rfind('.');
                           const std::string name(setting.before.substr(0, dot));
                           const std::string key(setting.before.substr(dot + 1));
                           by_name[name][key] = setting.after;
                           if (key == "path") {
                               name_by_path[std::string(setting.after)] = name;
                           }
                       }
                   }));
    std::map<std::string, Settings> by_path;
    for (const auto& [path, name] : name_by_path) {
        by_path[path] = by_name[name];
    }
    return by_path;
}

} // namespace

void walk_tree(const Repository& repository, const std::string& commit,
               const std::function<void(const TreeEntry&)>& visit) {
    std::size_t count = 0;
    repository.run({"ls-tree", "-r", "-t", "-z", "--long", commit}, {},
                   util::by_record(k_nul, [&](std::string_view record) {
                       if (++count > k_most_tree_entries) {
                           throw util::Error(
                               fmt::format("commit {} has more than the limit of {} files and folders",
                                           commit, k_most_tree_entries),
                               "Pack it with submodules = false, and without a scan or LFS.");
                       }
                       if (record.starts_with("040000 ")) {
                           return;
                       }
                       const auto halves = util::cut(record, "\t");
                       const auto fields = util::words(halves.before); // mode, type, id, size
                       visit({fields.at(0), fields.at(2), util::parse_number(fields.at(3)).value_or(0),
                              std::string(halves.after)});
                   }));
}

std::vector<Submodule> submodules_at(const Repository& repository, const std::string& commit) {
    const auto blob = commit + ":.gitmodules";
    if (object_types(repository, {blob})[blob] != "blob") {
        return {};
    }
    constexpr std::uint64_t k_largest_gitmodules = 4ULL << 20U;
    std::vector<TreeEntry> links;
    walk_tree(repository, commit, [&](const TreeEntry& entry) {
        if (entry.path == ".gitmodules" && entry.size > k_largest_gitmodules) {
            throw util::too_large(".gitmodules", k_largest_gitmodules, "Pack it with submodules = false.");
        }
        if (entry.mode == "160000") {
            links.push_back(entry);
        }
    });
    if (links.empty()) {
        return {};
    }
    auto modules = read_gitmodules(repository, blob);
    std::vector<Submodule> submodules;
    for (const auto& link : links) {
        if (auto& settings = modules[link.path]; !settings["url"].empty() && settings["update"] != "none") {
            submodules.push_back({link.path, settings["url"], link.id});
        }
    }
    return submodules;
}

} // namespace mirror::git
