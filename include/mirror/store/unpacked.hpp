#pragma once

#include "mirror/store/store.hpp"
#include "mirror/util/folder.hpp"

namespace mirror::store {

/// Keeps what cannot be served from a bundle where it lies, such as a git pack, for later runs too. Gc spares
/// it while this object lives. Nothing here is synced, so check it before use. Safe to use from several
/// threads.
class Unpacked {
public:
    explicit Unpacked(const Store& store);

    /// The folder of that name, which `fill` makes unless it is there and `is_sound`. If the store's disk is
    /// full, the folder is a temporary one.
    util::Path folder(const std::string& name, const std::function<bool(const util::Path&)>& is_sound,
                      const std::function<void(const util::Path&)>& fill);
    /// Where to keep the chunk digests of content whose bundle has none.
    util::Path digests_file(const std::string& sha256) const;

private:
    const Layout& m_layout;
    util::FileLock m_lock;
    std::mutex m_mutex;
    std::list<util::TempFolder> m_temporary;
};

/// Deletes all that was unpacked, unless some of it is in use.
void discard_unpacked(const Store& store);

} // namespace mirror::store
