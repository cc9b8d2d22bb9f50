#include "mirror/store/authority.hpp"

#include "layout.hpp"
#include "mirror/net/tls/authority.hpp"
#include "mirror/store/scratch.hpp"

#include <fmt/core.h>

namespace mirror::store {

namespace {

void generate_authority(const Layout& layout) {
    const auto folder = layout.authority();
    // The whole folder is renamed into place, so a key is never seen without its certificate.
    const Scratch scratch(layout);
    const util::TempFolder fresh(scratch.path());
    tls::Authority::generate(fresh.path());
    try {
        layout.publish(fresh.path(), folder);
    } catch (const util::Error&) {
        // If another process published one first, use that.
        if (util::entries_of(folder).empty()) {
            throw;
        }
    }
    util::sync_path(folder.parent_path());
}

} // namespace

std::shared_ptr<tls::Authority> load_authority(const Layout& layout) {
    if (util::entries_of(layout.authority()).empty()) {
        generate_authority(layout);
    }
    return std::make_shared<tls::Authority>(authority_certificate(layout), layout.authority() / "ca.key");
}

void require_lasting_authority(const Layout& layout) {
    if (layout.authority().parent_path() != layout.root()) {
        throw util::Error(
            fmt::format("the store {} has no certificate authority, and is read-only",
                        layout.root().string()),
            "Each daemon on it makes its own. For a lasting one, give `serve` --ca-cert and --ca-key.");
    }
}

void discard_authority(const Layout& layout) {
    layout.require_writable();
    if (const Scratch scratch(layout); fs::exists(layout.authority())) {
        fs::rename(layout.authority(), scratch.path() / "old");
    }
}

util::Path authority_certificate(const Layout& layout) {
    return layout.authority() / "ca.pem";
}

std::optional<Damage> authority_damage(const Layout& layout) {
    const auto folder = layout.authority();
    const auto problem = util::entries_of(folder).empty()
                             ? std::nullopt
                             : tls::authority_damage(authority_certificate(layout), folder / "ca.key");
    if (!problem) {
        return std::nullopt;
    }
    return Damage{Damage::Part::authority, folder, Damage::k_store, *problem,
                  "Restore ca/ from a backup. Or `mirror check --repair` makes a new authority, for which "
                  "each client must be set up again."};
}

util::Path renew_authority(const Layout& layout) {
    auto kept = damaged_path(layout.authority()) += "-" + util::random_hex(4);
    fs::rename(layout.authority(), kept);
    load_authority(layout);
    return kept;
}

} // namespace mirror::store
