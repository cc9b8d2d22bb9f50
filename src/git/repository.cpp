#include "mirror/git/repository.hpp"

#include "mirror/git/program.hpp"

#include <fmt/core.h>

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
    for (const int code : {EDQUOT, EIO}) { // Which say nothing of the objects that git was given.
        if (util::contains(outcome.errors, std::generic_category().message(code))) {
            util::throw_system_error("use " + repository.string(), code);
        }
    }
    const bool cannot_read = util::contains(outcome.errors, "not a git repository"); // Though it is our own.
    throw util::Error(fmt::format("git {} failed: {}", verb, failure_reason(outcome)), {},
                      cannot_read ? util::Error::Kind::local : util::Error::Kind::permanent);
}

} // namespace

Repository::Repository(util::Path path) : m_path(std::move(path)) {
    for (const auto* folder : {"refs", "objects/info", "objects/pack"}) {
        fs::create_directories(m_path / folder);
    }
    util::write_file(m_path / "config", "[core]\n\trepositoryformatversion = 0\n\tbare = true\n");
    set_head("refs/heads/master");
}

void Repository::borrow(const std::vector<util::Path>& object_folders) {
    std::string lines;
    for (const auto& folder : object_folders) {
        lines += folder.string() + '\n';
    }
    util::write_file(objects() / "info/alternates", lines);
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
        lines += fmt::format("{} {}\n", id, name);
    }
    util::write_file(m_path / "packed-refs", lines);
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
        util::write_file(m_path / "shallow", util::join(commits, "\n") + '\n');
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
    run({"for-each-ref", "--format=%(objectname) %(refname)"}, {},
        util::by_record("\n", [&](std::string_view line) {
            const auto halves = util::cut(line, " ");
            all.emplace(halves.after, halves.before);
        }));
    return all;
}

void Repository::add_pack(const util::Path& file) {
    const Pack incoming{m_path / "incoming.pack"};
    fs::rename(file, incoming.file);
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
    auto outcome = util::run(command(arguments), {.input = input, .on_output = on_output});
    require_success(outcome, arguments.at(0), m_path);
    return std::move(outcome.output);
}

} // namespace mirror::git
