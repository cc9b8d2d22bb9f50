#include "shortcut.hpp"

#include <fmt/core.h>

namespace mirror::bundle {

Shortcut::Shortcut(store::Store& store, const util::Path& bundle, const Trust& trust) : m_store(store) {
    struct stat status {};
    if (stat(bundle.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) {
        return;
    }
    auto identity = fmt::format("{} {} {} {} {} {}", status.st_dev, status.st_ino, status.st_size,
                                status.st_mtim.tv_sec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
    for (const auto& key : trust) {
        identity += key.fingerprint();
    }
    // Under tmp/, so that gc removes it along with the slot.
    m_note = store.layout.temporary() / ("unpacked-" + util::sha256_hex(identity));
}

std::optional<std::string> Shortcut::slot() const {
    auto slot = m_note.empty() ? std::nullopt : util::try_read_file(m_note);
    return slot && store::is_unpacked(*slot) && util::has(m_store.index.slots(), *slot) ? slot : std::nullopt;
}

void Shortcut::remember(const std::string& slot) const {
    if (!m_note.empty()) {
        util::write_file(m_note, slot);
        m_store.layout.hand_over(m_note);
    }
}

} // namespace mirror::bundle
