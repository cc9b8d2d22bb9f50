#include "mirror/git/repository.hpp"

#include "mirror/git/contents.hpp"
#include "mirror/git/history.hpp"
#include "mirror/git/program.hpp"
#include "mirror/util/folder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <system_error>
#include <utility>

namespace mirror::git {
namespace {

void require_success(const util::Outcome& outcome, std::string_view verb, const util::Path& repository) {
    if (outcome.status == 0) {
        return;
    }
    if (util::contains(outcome.errors, "No space left") ||
        util::contains(outcome.errors, "Out of diskspace")) {
        util::throw_system_error("write " + repository.string(), ENOSPC);
    }
    for (const int code : {EDQUOT, EIO}) { // These are the disk's fault, not the objects'.
        if (util::contains(outcome.errors, std::generic_category().message(code))) {
            util::throw_system_error("use " + repository.string(), code);
        }
    }
    // Mirror made the repository, so this means that it cannot be read.
    const bool cannot_read = util::contains(outcome.errors, "not a git repository");
    throw util::Error(fmt::format("git {} failed: {}", verb, failure_reason(outcome)), {},
                      cannot_read ? util::Error::Kind::local : util::Error::Kind::permanent);
}

std::string run_until_stopped(const Repository& repository, const util::Strings& arguments,
                              std::string_view input, const std::stop_token& stop) {
    auto outcome = util::run(repository.command(arguments), {.input = input, .stop = stop});
    if (outcome.status != 0) {
        throw util::Error(failure_reason(outcome));
    }
    return std::move(outcome.output);
}

} // namespace

bool has_loose_objects(const util::Path& objects) {
    return std::ranges::any_of(util::entries_of(objects), [](const util::Path& folder) {
        return util::is_lower_hex(folder.filename().string(), 2);
    });
}

Repository::Repository(util::Path path) : m_path(std::move(path)) {
    for (const auto* folder : {"refs", "objects/info", "objects/pack"}) {
        fs::create_directories(m_path / folder);
    }
    util::write_file(m_path / "config", "[core]\n\trepositoryformatversion = 0\n\tbare = true\n");
    set_head("refs/heads/master");
}

std::vector<util::Path> Repository::object_folders() const {
    std::vector folders = {objects()};
    if (const auto alternates = objects() / "info/alternates"; fs::exists(alternates)) {
        const auto lines = util::read_file(alternates);
        for (const auto line : util::split(lines, '\n')) {
            if (!line.empty()) {
                folders.emplace_back(line);
            }
        }
    }
    return folders;
}

bool Repository::is_empty() const {
    return std::ranges::all_of(object_folders(), [](const util::Path& folder) {
        return util::entries_of(folder / "pack").empty() && !has_loose_objects(folder);
    });
}

void Repository::borrow(const std::vector<util::Path>& object_folders) {
    const util::Strings folders(object_folders.begin(), object_folders.end());
    util::write_file(objects() / "info/alternates", as_lines(folders));
}

void Repository::borrow(const std::vector<Pack>& packs) {
    const auto borrowed = m_path / "borrowed";
    fs::remove_all(borrowed);
    fs::create_directories(borrowed / "pack");
    for (const auto& pack : packs) {
        for (const auto& file : {pack.file, pack.index()}) {
            fs::create_symlink(file, borrowed / "pack" / file.filename());
        }
    }
    borrow(std::vector{borrowed});
}

void Repository::set_refs(const Refs& refs) {
    std::string lines;
    for (const auto& [name, id] : refs) {
        lines.append(id).append(" ").append(name).append("\n");
    }
    util::write_file(m_path / "packed-refs", lines);
}

Refs Repository::packed_refs() const {
    Refs refs;
    const auto packed = util::try_read_file(m_path / "packed-refs").value_or("");
    for (const auto line : util::split(packed, '\n')) {
        if (const auto halves = util::cut(line, " "); is_object_id(halves.before)) {
            refs.emplace_hint(refs.end(), halves.after, halves.before);
        }
    }
    return refs;
}

void Repository::add_refs(Refs refs) {
    refs.merge(packed_refs());
    set_refs(refs);
}

void Repository::set_head(const std::string& head) {
    util::write_file(m_path / "HEAD", fmt::format("{}{}\n", is_object_id(head) ? "" : "ref: ", head));
}

util::Strings Repository::shallow() const {
    return util::words(util::try_read_file(m_path / "shallow").value_or(""));
}

void Repository::set_shallow(const util::Strings& commits) {
    if (commits.empty()) { // Even an empty file would make git call the repository shallow.
        fs::remove(m_path / "shallow");
    } else {
        util::write_file(m_path / "shallow", as_lines(commits));
    }
}

void Repository::remove_debris() {
    std::vector<util::Path> debris;
    fs::walk(m_path, [&](const fs::Entry& entry) {
        const auto& path = entry.path();
        if (path.extension() == ".lock" || path.extension() == ".keep" ||
            path.filename() == "packed-refs.new" || path.filename().string().starts_with("tmp_")) {
            debris.push_back(path);
        }
        return true;
    });
    for (const auto& path : debris) {
        fs::remove_all(path);
    }
}

Refs Repository::refs() const {
    Refs all;
    run_lines({"for-each-ref", "--format=%(objectname) %(refname)"}, {}, [&](std::string_view line) {
        const auto halves = util::cut(line, " ");
        all.emplace(halves.after, halves.before);
    });
    return all;
}

void Repository::add_pack(const util::Path& file) {
    const Pack incoming{m_path / "incoming.pack"};
    fs::link_or_copy(file, incoming.file); // Not moved: another repository or a file may have the same bytes.
    // Not --strict, which refuses oddities of old history that git clone accepts.
    const auto checksum = run({"index-pack", incoming.file});
    const Pack pack{objects() / "pack" / fmt::format("pack-{}.pack", util::trim(checksum))};
    fs::rename(incoming.file, pack.file);
    fs::rename(incoming.index(), pack.index());
}

void Repository::add_thin_pack(const util::Path& file) {
    const auto messages = util::File::in_memory();
    util::Process process(command({"index-pack", "--stdin", "--fix-thin"}), util::File::open(file), messages,
                          messages);
    const int status = process.wait();
    require_success({status, {}, messages.read_at(0, messages.size())}, "index-pack", m_path);
}

util::Command Repository::command(const util::Strings& arguments) const {
    util::Command result{{program()}, clean_environment()};
    result.arguments.insert(result.arguments.end(), arguments.begin(), arguments.end());
    result.environment.set("GIT_DIR", m_path.string());
    return result;
}

std::string Repository::run(const util::Strings& arguments, std::string_view input,
                            const util::Sink& on_output) const {
    auto git = command(arguments);
    git.environment.set("GIT_FLUSH", "0"); // Or rev-list makes a system call for each commit.
    auto outcome = util::run(git, {.input = input, .on_output = on_output});
    require_success(outcome, arguments.at(0), m_path);
    return std::move(outcome.output);
}

void Repository::run_lines(const util::Strings& arguments, std::string_view input,
                           const util::Sink& on_line) const {
    run(arguments, input, util::by_record("\n", on_line));
}

void reset_to(Repository& repository, const Contents& contents) {
    fs::remove_all(repository.path() / "refs");
    fs::create_directory(repository.path() / "refs");
    repository.remove_debris();
    repository.set_refs(contents.refs);
    repository.set_shallow(contents.shallow);
}

void pack_loose_objects(Repository& repository, const std::stop_token& stop) {
    if (has_loose_objects(repository.objects())) {
        run_until_stopped(repository, {"repack", "-d", "-n", "-q"}, {}, stop);
    }
}

void repack(Repository& repository, const Contents& contents, const std::stop_token& stop) {
    reset_to(repository, contents);
    const auto packs = repository.objects() / "pack";
    // Objects orphaned by a forced push stay loose for an hour, for clones that are still reading them.
    const auto names = util::words(run_until_stopped(
        repository,
        {"-c", version_at_least(2, 36) ? "core.fsync=loose-object" : "core.fsyncObjectFiles=true",
         "pack-objects", "--quiet", "--all", "--delta-base-offset", "--write-bitmap-index",
         "--unpack-unreachable=1.hour.ago", packs / "pack"},
        as_lines(contents.tips()), stop));
    for (const auto& entry : util::entries_of(repository.objects())) {
        util::sync_path(entry);
    }
    util::sync_path(repository.objects());

    // Git may skip a ref or an object that it cannot read, so check the new pack before deleting the old.
    std::vector<Pack> fresh;
    fresh.reserve(names.size());
    for (const auto& name : names) {
        fresh.push_back({packs / ("pack-" + name + ".pack")});
    }
    Repository alone(repository.path() / "tmp_trial"); // `remove_debris` deletes tmp_*.
    alone.borrow(fresh);
    check_complete(alone, contents);
    fs::remove_all(alone.path());

    for (const auto& file : util::entries_of(packs)) {
        if (std::ranges::none_of(fresh, [&](const auto& pack) { return pack.file.stem() == file.stem(); })) {
            fs::remove(file);
        }
    }
    run_until_stopped(repository, {"prune", "--expire=1.hour.ago"}, {}, stop);
}

} // namespace mirror::git
