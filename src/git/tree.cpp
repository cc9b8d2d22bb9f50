#include "mirror/git/tree.hpp"

#include "mirror/git/history.hpp"
#include "mirror/util/file.hpp"

#include <fmt/core.h>

namespace mirror::git {
namespace {

constexpr std::string_view k_nul{"\0", 1};

using Settings = std::map<std::string, std::string>;

/// The settings of each submodule, by its path. Names often differ from paths.
std::map<std::string, Settings> read_gitmodules(const Repository& repository, const std::string& blob) {
    std::map<std::string, Settings> by_name;
    std::map<std::string, std::string> name_by_path; // Of two sections with one path, git takes the later.
    const auto on_record = [&](std::string_view record) {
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
    };
    repository.run({"config", "--no-includes", "--null", "--list", "--blob", blob}, {},
                   util::by_record(k_nul, on_record));
    std::map<std::string, Settings> by_path;
    for (const auto& [path, name] : name_by_path) {
        by_path[path] = by_name[name];
    }
    return by_path;
}

void require_few_entries(std::size_t count, const std::string& commit) {
    if (count > k_most_tree_entries) {
        throw util::Error(fmt::format("commit {} has more than the limit of {} files and folders", commit,
                                      k_most_tree_entries),
                          "Pack it with submodules = false, and without a scan or LFS.");
    }
}

/// Commit ids by path.
using Gitlinks = std::map<std::string, std::string>;

/// Visits the gitlinks of each commit. Only the first tree is read whole; the others, where they differ from
/// the one before.
void walk_gitlinks(const Repository& repository, const util::Strings& commits,
                   const std::function<void(const std::string&, const Gitlinks&)>& visit) {
    constexpr std::string_view k_gitlink_mode = "160000";
    Gitlinks links;
    walk_tree(repository, commits.at(0), [&](const TreeEntry& entry) {
        if (entry.mode == k_gitlink_mode) {
            links[entry.path] = entry.id;
        }
    });
    std::string pairs;
    for (std::size_t i = 1; i < commits.size(); ++i) {
        pairs += fmt::format("{} {}\n", commits[i], commits[i - 1]);
    }
    std::size_t current = 0;
    std::size_t count = 0;
    util::Strings change; // The old mode, new mode, old id, new id and status. Its path is the next record.
    const auto on_record = [&](std::string_view record) {
        if (!change.empty()) {
            if (change.at(1) == k_gitlink_mode) {
                links[std::string(record)] = change.at(3);
            } else if (change[0] == k_gitlink_mode) {
                links.erase(std::string(record));
            }
            change.clear();
        } else if (util::consume_prefix(record, ":")) {
            require_few_entries(++count, commits.at(current));
            change = util::words(record);
        } else { // The id of the next commit.
            visit(commits.at(current++), links);
            count = 0;
        }
    };
    if (!pairs.empty()) {
        repository.run({"diff-tree", "--stdin", "--always", "-r", "-t", "-z", "--ignore-submodules=none"},
                       pairs, util::by_record(k_nul, on_record));
    }
    if (current + 1 != commits.size()) {
        throw util::Error("git diff-tree passed over a commit");
    }
    visit(commits.back(), links);
}

/// The id of the .gitmodules of each commit that has one.
std::map<std::string, std::string> gitmodules_of(const Repository& repository, const util::Strings& commits) {
    constexpr std::uint64_t k_largest_gitmodules = 4ULL << 20U;
    util::Strings names;
    for (const auto& commit : commits) {
        names.push_back(commit + ":.gitmodules");
    }
    std::map<std::string, std::string> blobs;
    std::set<std::string> distinct;
    for (const auto& [name, id] : object_ids(repository, names)) {
        blobs.emplace(util::cut(name, ":").before, id);
        distinct.insert(id);
    }
    auto types = object_types(repository, {distinct.begin(), distinct.end()});
    std::erase_if(blobs, [&](const auto& blob) { return types[blob.second] != "blob"; });
    for (const auto& [id, size] : object_sizes(repository, {distinct.begin(), distinct.end()})) {
        if (types[id] == "blob" && size > k_largest_gitmodules) {
            throw util::too_large(".gitmodules", k_largest_gitmodules, "Pack it with submodules = false.");
        }
    }
    return blobs;
}

/// Drops the files that look like pointers but that LFS does not track, such as examples.
void keep_tracked(std::vector<LfsPointer>& pointers, const Repository& repository,
                  const std::string& commit) {
    if (pointers.empty()) {
        return;
    }
    std::string paths;
    for (const auto& pointer : pointers) {
        paths += pointer.path + '\0';
    }
    repository.run({"read-tree", commit}); // Attributes are read from an index.
    const auto answers = repository.run({"check-attr", "--cached", "-z", "--stdin", "filter"}, paths);
    const auto fields = util::split(answers, '\0'); // A path, an attribute and its value for each.
    std::size_t next = 0;
    std::erase_if(pointers, [&](const LfsPointer&) { return fields.at(3 * next++ + 2) != "lfs"; });
}

} // namespace

void walk_tree(const Repository& repository, const std::string& commit,
               const std::function<void(const TreeEntry&)>& visit) {
    std::size_t count = 0;
    const auto on_record = [&](std::string_view record) {
        require_few_entries(++count, commit);
        if (record.starts_with("040000 ")) {
            return;
        }
        const auto halves = util::cut(record, "\t");
        const auto fields = util::words(halves.before); // mode, type, id, size
        visit({fields.at(0), fields.at(2), util::parse_number(fields.at(3)).value_or(0),
               std::string(halves.after)});
    };
    repository.run({"ls-tree", "-r", "-t", "-z", "--long", commit}, {}, util::by_record(k_nul, on_record));
}

std::vector<Submodule> submodules_at(const Repository& repository, const std::string& commit) {
    return submodules_at(repository, util::Strings{commit})[commit];
}

std::map<std::string, std::vector<Submodule>> submodules_at(const Repository& repository,
                                                            const util::Strings& commits) {
    auto blobs = gitmodules_of(repository, commits);
    std::map<std::string, util::Strings> commits_by_blob;
    for (const auto& commit : commits) {
        if (const auto blob = blobs.extract(commit)) {
            commits_by_blob[blob.mapped()].push_back(commit);
        }
    }
    std::map<std::string, std::vector<Submodule>> submodules;
    for (const auto& group : commits_by_blob) {
        std::optional<std::map<std::string, Settings>> modules; // It need not parse unless there is a link.
        walk_gitlinks(repository, group.second, [&](const std::string& commit, const Gitlinks& links) {
            for (const auto& [path, id] : links) {
                if (!modules) {
                    modules = read_gitmodules(repository, group.first);
                }
                if (auto& settings = (*modules)[path];
                    !settings["url"].empty() && settings["update"] != "none") {
                    submodules[commit].push_back({path, settings["url"], id});
                }
            }
        });
    }
    return submodules;
}

bool uses_lfs(const Repository& repository, const std::string& commit) {
    constexpr std::size_t k_most_read = 4UL << 20U;
    std::string start;
    util::run(
        repository.command({"cat-file", "blob", commit + ":.gitattributes"}),
        {.on_output = [&](std::string_view bytes) { start += bytes.substr(0, k_most_read - start.size()); }});
    return util::contains(start, "filter=lfs");
}

std::vector<LfsPointer> lfs_pointers_at(const Repository& repository, const std::string& commit) {
    constexpr std::string_view k_first_line = "version https://git-lfs.github.com/spec/";
    constexpr std::uint64_t k_smallest_pointer = 100;
    constexpr std::uint64_t k_largest_pointer = 1024;
    util::Strings ids;
    util::Strings paths;
    walk_tree(repository, commit, [&](const TreeEntry& entry) {
        if (entry.size >= k_smallest_pointer && entry.size <= k_largest_pointer) {
            ids.push_back(entry.id);
            paths.push_back(entry.path);
        }
    });
    std::vector<LfsPointer> pointers;
    auto next_path = paths.begin();
    read_objects(repository, ids, [&](std::string_view, std::string_view content) {
        const auto& path = *next_path++;
        const auto field = [&](std::string_view start) {
            return util::trim(util::cut(util::cut(content, start).after, "\n").before);
        };
        const auto oid = field("\noid sha256:");
        const auto size = util::parse_number(field("\nsize "));
        if (content.starts_with(k_first_line) && util::is_lower_hex(oid, 64) && size) {
            pointers.push_back({path, std::string(oid), *size});
        }
    });
    keep_tracked(pointers, repository, commit);
    return pointers;
}

std::string configured_lfs_url(const Repository& repository, const std::string& commit) {
    // In git-lfs's order. A clone names its remote origin, so the settings of other remotes do not apply.
    for (const auto* key : {"lfs.url", "remote.origin.lfsurl"}) {
        const auto outcome = util::run(
            repository.command({"config", "--no-includes", "--blob", commit + ":.lfsconfig", "--get", key}));
        if (const auto url = util::trim(outcome.output); !url.empty()) {
            return std::string(url);
        }
    }
    return {};
}

std::string export_formats(const Repository& repository, const std::string& commit) {
    constexpr std::size_t k_most_read = 1UL << 20U;
    if (util::run(repository.command({"grep", "-qF", "export-subst", commit, "--", "*.gitattributes"}))
            .status != 0) {
        return {};
    }
    std::string formats;
    const auto on_line = [&](std::string_view line) {
        for (auto rest = util::cut(line, "$Format:"); rest.found; rest = util::cut(rest.after, "$Format:")) {
            formats += util::cut(rest.after, "$").before.substr(0, k_most_read - formats.size());
        }
    };
    util::run(repository.command({"grep", "-ahF", "$Format:", commit}),
              {.on_output = util::by_record("\n", on_line)});
    return formats;
}

} // namespace mirror::git
