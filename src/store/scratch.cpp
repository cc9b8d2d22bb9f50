#include "mirror/store/scratch.hpp"

#include "layout.hpp"
#include "mirror/util/digest.hpp"

namespace mirror::store {
namespace {

using Mode = util::FileLock::Mode;

constexpr const char* k_owner_lock = "owner.lock";

/// The lock file is renamed only once it is held, so an owner.lock that nobody holds has a dead owner.
util::FileLock claim(const util::Path& folder) {
    auto lock = util::FileLock::acquire(folder / "new.lock", Mode::exclusive);
    fs::rename(folder / "new.lock", folder / k_owner_lock);
    return lock;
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

ResumeFolder::ResumeFolder(const Layout& layout, const std::string& snapshot_name,
                           const util::Path& scratch) {
    const auto name = "resume-" + util::sha256_hex(snapshot_name).substr(0, 16);
    const auto lock_file = layout.temporary() / (name + ".lock");
    m_lock = util::FileLock::try_acquire(lock_file, Mode::exclusive);
    layout.give_to_owner(lock_file);
    m_path = (m_lock ? layout.temporary() : scratch) / name;
    layout.make_folder(m_path);
}

void ResumeFolder::clear() {
    fs::remove_all(m_path);
}

} // namespace mirror::store
