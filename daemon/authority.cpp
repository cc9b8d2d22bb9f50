#include "authority.hpp"

#include "mirror/store/scratch.hpp"
#include "mirror/tls/authority.hpp"

namespace mirror::daemon {

util::Path authority_folder(const store::Layout& layout) {
    auto folder = layout.authority();
    if (!util::entries_of(folder).empty()) {
        return folder;
    }
    // The whole folder is renamed into place, so a key is never seen without its certificate.
    const store::Scratch scratch(layout);
    const util::TempFolder fresh(scratch.path());
    tls::Authority::generate(fresh.path());
    try {
        layout.publish(fresh.path(), folder);
    } catch (const std::filesystem::filesystem_error&) {
        if (util::entries_of(folder)
                .empty()) { // Otherwise another process was quicker, and its authority stands.
            throw;
        }
    }
    util::sync_path(layout.root());
    return folder;
}

} // namespace mirror::daemon
