#include "mirror/store/unpacked.hpp"

#include "layout.hpp"
#include "mirror/store/scratch.hpp"

namespace mirror::store {

Unpacked::Unpacked(const Store& store)
    : m_layout(store.layout),
      m_lock(util::FileLock::acquire(m_layout.unpacked_lock(), util::FileLock::Mode::shared)) {}

util::Path Unpacked::folder(const std::string& name, const std::function<bool(const util::Path&)>& is_sound,
                            const std::function<void(const util::Path&)>& fill) {
    auto path = m_layout.unpacked() / name;
    if (fs::exists(path) && is_sound(path)) {
        return path;
    }
    try {
        m_layout.make_folder(m_layout.unpacked());
        const Scratch scratch(m_layout);
        const auto fresh = scratch.path() / "fresh";
        fs::create_directory(fresh);
        fill(fresh);
        m_layout.give_tree_to_owner(fresh);
        // Another process may have made it meanwhile, and be using it.
        const auto one_at_a_time = m_layout.lock_index();
        if (!fs::exists(path) || !is_sound(path)) {
            fs::remove_all(path);
            fs::rename(fresh, path);
        }
        return path;
    } catch (const util::Error& error) {
        if (!is_disk_full(error)) {
            throw;
        }
    }
    std::list<util::TempFolder> temporary(1);
    path = temporary.front().path();
    fill(path);
    const std::scoped_lock lock(m_mutex);
    m_temporary.splice(m_temporary.end(), temporary);
    return path;
}

util::Path Unpacked::digests_file(const std::string& sha256) const {
    return m_layout.unpacked() / (sha256 + ".chunks");
}

void discard_unpacked(const Store& store) {
    if (const auto unused = store.layout.try_lock_unpacked()) {
        fs::remove_all(store.layout.unpacked());
    }
}

} // namespace mirror::store
