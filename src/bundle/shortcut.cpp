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
    m_note = "unpacked-" + util::sha256_hex(identity);
}

std::optional<std::string> Shortcut::slot() const {
    auto slot = m_note.empty() ? std::nullopt : m_store.read_note(m_note);
    return slot && store::is_unpacked(*slot) && util::has(m_store.index.slots(), *slot) ? slot : std::nullopt;
}

void Shortcut::remember(const std::string& slot) const {
    if (!m_note.empty()) {
        m_store.write_note(m_note, slot);
    }
}

} // namespace mirror::bundle
