#include "mirror/git/history.hpp"

#include "mirror/git/program.hpp"

#include <fmt/core.h>

namespace mirror::git {
namespace {

/// One field of `git cat-file --batch-check` for each name that git finds with `suffix` added.
std::map<std::string, std::string> look_up(const Repository& repository, const util::Strings& names,
                                           std::string_view suffix, const char* field) {
    std::map<std::string, std::string> found;
    // Git lists its packs anew for each object that it lacks.
    if (names.empty() || repository.is_empty()) {
        return found;
    }
    const auto output = repository.run({"cat-file", "--buffer", fmt::format("--batch-check=%({})", field)},
                                       as_lines(names, {}, suffix));
    const auto lines = util::split(output, '\n');
    for (std::size_t i = 0; i < names.size(); ++i) {
        if (!util::contains(lines.at(i), " ")) { // Otherwise it is "NAME missing" or "NAME ambiguous".
            found.emplace_hint(found.end(), names[i], lines[i]);
        }
    }
    return found;
}

} // namespace

std::string as_lines(const util::Strings& items, std::string_view prefix, std::string_view suffix) {
    std::string lines;
    for (const auto& item : items) {
        lines.append(prefix).append(item).append(suffix).push_back('\n');
    }
    return lines;
}

std::map<std::string, std::string> peel_to_commits(const Repository& repository, const util::Strings& names) {
    return look_up(repository, names, "^{commit}", "objectname");
}

std::map<std::string, std::string> object_types(const Repository& repository, const util::Strings& ids) {
    return look_up(repository, ids, {}, "objecttype");
}

std::map<std::string, std::string> object_ids(const Repository& repository, const util::Strings& names) {
    return look_up(repository, names, {}, "objectname");
}

std::map<std::string, std::uint64_t> object_sizes(const Repository& repository, const util::Strings& ids) {
    std::map<std::string, std::uint64_t> sizes;
    for (const auto& [id, size] : look_up(repository, ids, {}, "objectsize")) {
        sizes[id] = util::parse_number(size).value_or(0);
    }
    return sizes;
}

std::optional<std::string> first_missing(const Repository& repository, const util::Strings& ids) {
    const auto present = object_types(repository, ids);
    if (present.size() == ids.size()) {
        return std::nullopt;
    }
    const auto missing = std::ranges::find_if(ids, [&](const auto& id) { return !present.contains(id); });
    return missing == ids.end() ? std::nullopt : std::optional(*missing);
}

void read_objects(const Repository& repository, const util::Strings& ids,
                  const std::function<void(std::string_view, std::string_view)>& visit) {
    if (ids.empty()) {
        return;
    }
    std::string pending;
    repository.run({"cat-file", "--batch"}, as_lines(ids), [&](std::string_view bytes) {
        pending += bytes;
        std::string_view rest = pending;
        // Each object is a line "ID TYPE SIZE", its content, and a line break.
        for (auto header = util::cut(rest, "\n"); header.found; header = util::cut(rest, "\n")) {
            const auto fields = util::words(header.before);
            const auto size = util::parse_number(fields.back());
            if (!size) {
                throw util::Error(fmt::format("git object {} is missing", fields.front()));
            }
            if (header.after.size() <= *size) {
                break;
            }
            visit(fields.front(), header.after.substr(0, *size));
            rest = header.after.substr(*size + 1);
        }
        pending.erase(0, pending.size() - rest.size());
    });
}

std::map<std::string, util::Strings> parents_of(const Repository& repository, const util::Strings& commits) {
    std::map<std::string, util::Strings> parents;
    read_objects(repository, commits, [&](std::string_view id, std::string_view content) {
        auto& list = parents[std::string(id)];
        for (auto line : util::split(util::cut(content, "\n\n").before, '\n')) {
            if (util::consume_prefix(line, "parent ")) {
                list.emplace_back(line);
            }
        }
    });
    return parents;
}

std::set<std::string> reachable_among(const Repository& repository, const util::Strings& tips,
                                      const std::set<std::string>& commits) {
    // Walk everything: a range stops early by commit date, and real histories have wrong dates.
    std::set<std::string> reached;
    if (!commits.empty()) {
        repository.run_lines({"rev-list", "--stdin"}, as_lines(tips), [&](std::string_view id) {
            if (commits.contains(std::string(id))) {
                reached.emplace(id);
            }
        });
    }
    return reached;
}

util::Strings unreached_tips(const Repository& repository, const util::Strings& tips,
                             const util::Strings& commits) {
    if (commits.empty()) {
        return {};
    }
    std::set<std::string> unreached;
    std::set<std::string> parents;
    const auto range = as_lines(commits) + as_lines(tips, "^");
    repository.run_lines({"rev-list", "--parents", "--stdin"}, range, [&](std::string_view line) {
        const auto ids = util::words(line);
        unreached.insert(ids.at(0));
        parents.insert(ids.begin() + 1, ids.end());
    });
    util::Strings result;
    std::ranges::set_difference(unreached, parents, std::back_inserter(result));
    return result;
}

void check_commits(const Repository& repository, const Contents& contents) {
    util::Strings commits = contents.pins;
    commits.push_back(contents.head);
    commits.insert(commits.end(), contents.shallow.begin(), contents.shallow.end());
    for (const auto& [name, id] : contents.refs) {
        if (name.starts_with(k_branch_prefix)) {
            commits.push_back(id);
        }
    }
    auto types = object_types(repository, commits);
    for (const auto& id : commits) {
        if (types[id] != "commit") {
            throw util::Error(fmt::format("commit {} is missing", id));
        }
    }
}

Reached check_complete(Repository& repository, const Contents& contents) {
    repository.set_shallow(contents.shallow);
    check_commits(repository, contents);
    return count_objects(repository, contents.tips());
}

Reached count_objects(const Repository& repository, const util::Strings& tips) {
    util::Strings arguments = {"rev-list", "--objects", "--stdin"};
    if (version_at_least(2, 23)) {
        arguments.emplace_back("--no-object-names");
    }
    Reached reached;
    repository.run_lines(arguments, as_lines(tips), [&](std::string_view line) {
        ++reached.count;
        reached.has_empty_tree |= line.starts_with(k_empty_tree_id);
    });
    return reached;
}

void stream_pack(const Repository& repository, const util::Strings& tips, const util::Sink& sink) {
    repository.run({"pack-objects", "--quiet", "--revs", "--delta-base-offset", "--stdout"}, as_lines(tips),
                   sink);
}

std::vector<Pack> write_packs(const Repository& repository, const util::Strings& tips, Borrowed borrowed,
                              const util::Path& objects) {
    fs::create_directories(objects / "pack");
    util::Strings arguments = {"pack-objects", "--quiet", "--revs", "--delta-base-offset", "--non-empty"};
    if (borrowed == Borrowed::leave_out) {
        arguments.emplace_back("--local");
    }
    arguments.push_back(objects / "pack/pack");
    repository.run(arguments, as_lines(tips));
    return packs_in(objects);
}

} // namespace mirror::git
