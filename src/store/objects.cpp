#include "mirror/store/objects.hpp"

#include "layout.hpp"
#include "mirror/git/exact_packs.hpp"
#include "mirror/git/history.hpp"
#include "mirror/git/view.hpp"
#include "mirror/util/digest.hpp"
#include "mirror/util/folder.hpp"

namespace mirror::store {
namespace {

std::optional<std::string> incompleteness_of(git::Repository& repository, const git::Contents& contents) {
    try {
        git::check_complete(repository, contents);
    } catch (const util::Error& error) {
        if (error.kind() == util::Error::Kind::local) {
            throw;
        }
        return error.what();
    }
    return std::nullopt;
}

/// The positions of the parts, in groups that reach together just what they reach apart: those with the same
/// shallow boundary, and those with no history at all.
std::map<util::Strings, std::vector<std::size_t>> mergeable_groups(const git::Repository& repository,
                                                                   const std::vector<git::Contents>& parts) {
    util::Strings shallow_tips;
    for (const auto& part : parts) {
        if (parts.size() > 1 && !part.shallow.empty()) {
            util::append(shallow_tips, part.tips());
        }
    }
    std::map<std::string, std::string> commits;
    try {
        commits = git::peel_to_commits(repository, shallow_tips);
    } catch (const util::Error&) {
        commits.clear(); // Checking the parts apart will name the damage.
    }
    std::map<util::Strings, std::vector<std::size_t>> groups;
    for (std::size_t i = 0; i < parts.size(); ++i) {
        const std::set<std::string> boundary(parts[i].shallow.begin(), parts[i].shallow.end());
        const bool has_history = std::ranges::any_of(
            parts[i].tips(), [&](const auto& tip) { return !boundary.contains(commits[tip]); });
        groups[has_history ? parts[i].shallow : util::Strings{"no history"}].push_back(i);
    }
    return groups;
}

git::Contents merged(const std::vector<git::Contents>& parts, const std::vector<std::size_t>& positions) {
    git::Contents all;
    std::set<std::string> pins;
    std::set<std::string> boundary;
    for (const auto position : positions) {
        const auto& part = parts[position];
        for (const auto& [name, id] : part.refs) {
            all.refs.emplace(util::join({name, id}, "/"), id);
        }
        all.head = part.head;
        pins.insert(part.head);
        pins.insert(part.pins.begin(), part.pins.end());
        boundary.insert(part.shallow.begin(), part.shallow.end());
    }
    all.pins.assign(pins.begin(), pins.end());
    all.shallow.assign(boundary.begin(), boundary.end());
    return all;
}

bool have_whole_histories(const std::vector<git::Contents>& parts) {
    return !parts.empty() &&
           std::ranges::all_of(parts, [](const auto& part) { return part.shallow.empty(); });
}

} // namespace

SortedPacks sort_packs(const util::Path& objects) {
    SortedPacks packs;
    for (const auto& pack : git::packs_in(objects)) {
        (pack.is_sound() ? packs.sound : packs.damaged).push_back(pack);
    }
    return packs;
}

void publish_packs(const Layout& layout, const std::vector<git::Pack>& packs, const util::Path& objects) {
    const auto folder = objects / "pack";
    layout.make_folder(folder);
    for (const auto& pack : packs) {
        // Git finds a pack by its index, so that comes second.
        for (const auto& file : {pack.file, pack.index()}) {
            layout.publish(file, folder / file.filename());
        }
    }
    // The parents too, since whoever made them may have died before syncing them.
    for (const auto& changed : {folder, objects, objects.parent_path()}) {
        util::sync_path(changed);
    }
}

void save_exactness_note(const Layout& layout, const util::Path& objects, const std::string& note,
                         const util::Path& scratch) {
    try {
        if (const auto file = git::exactness_note(objects); util::try_read_file(file) != note) {
            const auto fresh = scratch / ("note-" + util::random_hex(8));
            util::write_file(fresh, note);
            layout.publish(fresh, file);
        }
    } catch (const util::Error&) {
        return;
    }
}

bool is_noted_exact(const util::Path& objects, const std::vector<git::Contents>& parts,
                    const util::Path& scratch) {
    if (!have_whole_histories(parts)) {
        return false;
    }
    const util::TempFolder folder(scratch);
    git::Repository repository(folder.path());
    repository.borrow(std::vector{objects});
    return !git::exact_packs(repository, git::unite_history(repository, parts)).empty();
}

void note_if_exact(const Layout& layout, const util::Path& objects, const std::vector<git::Contents>& parts,
                   const util::Path& scratch) {
    if (!have_whole_histories(parts)) {
        return;
    }
    const util::TempFolder folder(scratch);
    git::Repository repository(folder.path());
    repository.borrow(std::vector{objects});
    const auto tips = git::unite_history(repository, parts);
    if (!git::exact_packs(repository, tips).empty()) {
        return;
    }
    if (const auto note = git::prove_exact(repository, tips, git::count_objects(repository, tips))) {
        save_exactness_note(layout, objects, *note, scratch);
    }
}

void delete_pack(const git::Pack& pack) {
    fs::remove(pack.index());
    fs::remove(pack.file);
}

void set_aside(const git::Pack& pack) {
    fs::rename(pack.index(), pack.index().replace_extension(".damaged"));
}

std::vector<git::Pack> salvage(const util::Path& objects, const git::Contents& contents,
                               const util::Path& folder) {
    git::Repository repository(folder);
    repository.borrow(std::vector{objects});
    repository.set_shallow(contents.shallow);
    try {
        return git::write_packs(repository, contents.tips(), git::Borrowed::include, folder / "saved");
    } catch (const util::Error&) {
        return {};
    }
}

std::optional<std::string> history_damage(const std::vector<git::Pack>& packs, const git::Contents& contents,
                                          const util::Path& scratch) {
    return history_damage(packs, std::vector{contents}, scratch).at(0);
}

std::vector<std::optional<std::string>>
history_damage(const std::vector<git::Pack>& packs, const std::vector<git::Contents>& parts,
               const util::Path& scratch,
               const std::function<void(git::Repository&, const git::Contents&)>& on_whole) {
    const util::TempFolder folder(scratch);
    git::Repository repository(folder.path());
    repository.borrow(packs);
    const auto check = [&](const git::Contents& contents) {
        auto damage = incompleteness_of(repository, contents);
        if (!damage && on_whole) {
            on_whole(repository, contents);
        }
        return damage;
    };
    std::vector<std::optional<std::string>> damage(parts.size());
    for (const auto& group : mergeable_groups(repository, parts)) {
        if (const auto& positions = group.second; positions.size() == 1 || check(merged(parts, positions))) {
            for (const auto position : positions) {
                damage[position] = check(parts[position]);
            }
        }
    }
    return damage;
}

} // namespace mirror::store
