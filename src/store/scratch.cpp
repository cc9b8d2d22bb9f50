#include "mirror/store/scratch.hpp"

#include "layout.hpp"
#include "mirror/util/digest.hpp"

#include <fmt/core.h>

#include <fcntl.h>
#include <unistd.h>

namespace mirror::store {
namespace {

using Mode = util::FileLock::Mode;

constexpr const char* k_owner_lock = "owner.lock";
constexpr const char* k_resume_prefix = "resume-";

/// The lock file is renamed only once it is held, so an owner.lock that nobody holds has a dead owner.
util::FileLock claim(const util::Path& folder) {
    auto lock = util::FileLock::acquire(folder / "new.lock", Mode::exclusive);
    fs::rename(folder / "new.lock", folder / k_owner_lock);
    return lock;
}

util::Path lock_of(const util::Path& resume_folder) {
    return resume_folder.string() + ".lock";
}

util::Path log_of(const util::Path& resume_folder) {
    return resume_folder.string() + ".notes";
}

/// Runs `work` unless a pack is using the folder. Other packs' leftovers must not make this one fail.
void if_idle(const util::Path& resume_folder, const std::function<void()>& work) {
    try {
        if (fs::exists(resume_folder)) {
            if (const auto lock = util::FileLock::try_acquire(lock_of(resume_folder), Mode::exclusive)) {
                work();
            }
        }
    } catch (const util::Error&) {
        return;
    }
}

void remove_resume_folder(const util::Path& folder) {
    fs::remove_all(folder);
    fs::remove(log_of(folder));
    fs::remove(lock_of(folder));
}

} // namespace

Scratch::Scratch(const Layout& layout) : Scratch(layout, layout.lock_content(Mode::shared)) {}

Scratch::Scratch(const Layout& layout, const util::FileLock& /*content_lock*/)
    : m_folder(layout.temporary()), m_lock(claim(m_folder.path())) {
    for (const auto& folder : util::entries_of(layout.temporary())) {
        if (std::error_code ignored; fs::exists(folder / k_owner_lock, ignored) && !is_in_use(folder)) {
            fs::remove_all(folder, ignored);
        }
    }
}

bool Scratch::is_in_use(const util::Path& folder) {
    try {
        return fs::exists(folder / k_owner_lock) &&
               !util::FileLock::try_acquire(folder / k_owner_lock, Mode::exclusive);
    } catch (const std::exception&) {
        return true; // It is another user's, or is being removed, so leave it alone.
    }
}

ResumeFolder::ResumeFolder(const Layout& layout, const std::string& snapshot_name)
    : m_prefix(layout.temporary() / (k_resume_prefix + util::sha256_hex(snapshot_name).substr(0, 16))),
      m_path(m_prefix + '-' + util::random_hex(8)),
      m_lock(util::FileLock::acquire(lock_of(m_path), Mode::exclusive)),
      m_log(util::File::open(log_of(m_path), O_WRONLY | O_CREAT | O_APPEND, 0600)) {
    layout.give_to_owner(lock_of(m_path));
    layout.give_to_owner(log_of(m_path));
    layout.make_folder(m_path);
    for (const auto& folder : other_folders()) {
        if_idle(folder, [&] {
            auto found = leftovers_in(folder);
            if (found.empty()) {
                remove_resume_folder(folder);
            }
            m_left.merge(found);
        });
    }
}

std::map<std::string, ResumeFolder::Leftover> ResumeFolder::leftovers_in(const util::Path& folder) {
    std::map<std::string, Leftover> found;
    for (const auto& file : util::entries_of(folder)) {
        found[file.stem()].files.push_back(file);
    }
    const auto log = util::try_read_file(log_of(folder)).value_or("");
    for (const auto line : util::split(log, '\n')) {
        const auto halves = util::cut(line, " ");
        if (const auto leftover = found.find(std::string(halves.before)); leftover != found.end()) {
            leftover->second.note = halves.after;
        }
    }
    return found;
}

bool ResumeFolder::is_resume_path(const util::Path& path) {
    return path.filename().string().starts_with(k_resume_prefix);
}

std::vector<util::Path> ResumeFolder::other_folders() const {
    auto folders = util::entries_of(m_path.parent_path());
    std::erase_if(folders, [&](const util::Path& path) {
        return path == m_path || path.has_extension() || !is_resume_path(path);
    });
    return folders;
}

util::Path ResumeFolder::claim(const std::string& name, const util::Strings& aliases) {
    const std::scoped_lock lock(m_mutex);
    const auto count = ++m_claims[name];
    const auto own = count == 1 ? name : fmt::format("{}-{}", name, count);
    auto path = m_path / own;
    bool is_found = take_over(own, path);
    for (const auto& alias : aliases) {
        is_found = is_found || take_over(alias, path);
    }
    return path;
}

std::uint64_t ResumeFolder::space_left_under(const std::string& name) {
    const std::scoped_lock lock(m_mutex);
    const auto left = m_left.find(name);
    return left != m_left.end() ? util::space_taken(left->second.files.front()) : 0;
}

bool ResumeFolder::take_over(const std::string& name, const util::Path& path) {
    const auto left = m_left.extract(name);
    // Root may have packed in another user's store.
    const auto is_writable = [](const util::Path& file) { return access(file.c_str(), W_OK) == 0; };
    if (left.empty() || !std::ranges::all_of(left.mapped().files, is_writable)) {
        return false;
    }
    const auto& leftover = left.mapped();
    if_idle(leftover.files.front().parent_path(), [&] {
        add_note(path, leftover.note);
        for (const auto& file : leftover.files) {
            fs::rename(file, util::Path(path).replace_extension(file.extension()));
        }
        m_inherited_notes[path.filename()] = leftover.note;
    });
    return true;
}

void ResumeFolder::add_note(const util::Path& path, const std::string& line) {
    m_log.write(fmt::format("{} {}\n", path.filename().native(), line)); // An append needs no lock.
}

std::string ResumeFolder::note_on(const util::Path& path) {
    const std::scoped_lock lock(m_mutex);
    const auto found = m_inherited_notes.find(path.filename());
    return found != m_inherited_notes.end() ? found->second : "";
}

void ResumeFolder::clear() {
    for (const auto& folder : other_folders()) {
        if_idle(folder, [&] {
            if (folder.string().starts_with(m_prefix) || fs::is_empty(folder)) {
                remove_resume_folder(folder);
            }
        });
    }
    remove_resume_folder(m_path);
}

} // namespace mirror::store
