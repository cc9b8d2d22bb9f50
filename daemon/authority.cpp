#include "authority.hpp"

#include "mirror/store/scratch.hpp"
#include "mirror/util/error.hpp"

namespace mirror::daemon {

namespace {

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
    } catch (const util::Error&) {
        // Another process may have been quicker, and then its authority stands.
        if (util::entries_of(folder).empty()) {
            throw;
        }
    }
    util::sync_path(layout.root());
    return folder;
}

} // namespace

std::shared_ptr<tls::Authority> load_own_authority(const store::Layout& layout) {
    const auto folder = authority_folder(layout);
    return std::make_shared<tls::Authority>(folder / "ca.pem", folder / "ca.key");
}

void discard_own_authority(const store::Layout& layout) {
    if (const store::Scratch scratch(layout); fs::exists(layout.authority())) {
        fs::rename(layout.authority(), scratch.path() / "old");
    }
}

} // namespace mirror::daemon
