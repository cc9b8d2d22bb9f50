#pragma once

#include "body.hpp"
#include "mirror/git/pack.hpp"
#include "mirror/store/blobs.hpp"

// Git packs on their way to and from the bucket.

namespace mirror::store {
class Layout;
}

namespace mirror::bucket {

/// A pack on this machine, whose checksums have passed.
struct LocalPack {
    /// Reads both files. Throws an Error whose cause is `damaged` if they are.
    static LocalPack of(const git::Pack& pack);

    model::BucketPack described;
    /// In the order of `bodies_of`.
    std::vector<store::Blob> blobs;
};

/// The hex digits in a pack's name.
std::string id_of(const git::Pack& pack);
git::Pack pack_in(const util::Path& objects, const model::BucketPack& pack);

/// Hard-links or copies packs into an object folder.
void link_packs(const std::vector<git::Pack>& packs, const util::Path& objects);
/// Adds a pack to an object folder, durably. `scratch` must lie on the same disk.
void download_pack(Bucket& bucket, const model::BucketPack& pack, bool is_cached, const store::Layout& layout,
                   const util::Path& objects, const util::Path& scratch);

} // namespace mirror::bucket
