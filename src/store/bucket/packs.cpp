#include "packs.hpp"

#include "mirror/store/objects.hpp"
#include "mirror/util/folder.hpp"

namespace mirror::bucket {

LocalPack LocalPack::of(const git::Pack& pack) {
    if (!pack.is_sound()) {
        throw damage_in_bucket("its stored git objects do not match their checksum");
    }
    std::vector<store::Blob> blobs;
    for (const auto& file : {pack.file, pack.index()}) {
        const auto digests = util::digest_file(util::FileSlice::open(file)).chunks;
        blobs.push_back({file, digests.sha256, digests.size, {}, digests.states});
    }
    return {{id_of(pack), blobs[0].sha256, blobs[0].size, blobs[1].sha256, blobs[1].size}, std::move(blobs)};
}

std::string id_of(const git::Pack& pack) {
    const auto name = pack.file.stem().string();
    return name.substr(name.rfind('-') + 1);
}

git::Pack pack_in(const util::Path& objects, const model::BucketPack& pack) {
    return {objects / "pack" / ("pack-" + pack.id + ".pack")};
}

void link_packs(const std::vector<git::Pack>& packs, const util::Path& objects) {
    fs::create_directories(objects / "pack");
    for (const auto& pack : packs) {
        for (const auto& file : {pack.file, pack.index()}) {
            fs::link_or_copy(file, objects / "pack" / file.filename());
        }
    }
}

void download_pack(Bucket& bucket, const model::BucketPack& pack, bool is_cached, const store::Layout& layout,
                   const util::Path& objects, const util::Path& scratch) {
    const util::TempFolder folder(scratch);
    const auto fresh = pack_in(folder.path(), pack);
    fs::create_directory(fresh.file.parent_path());
    const auto bodies = bodies_of(pack, is_cached);
    download(bucket, bodies.at(0), util::File::create(fresh.file, 0444).eager_sink());
    download(bucket, bodies.at(1), util::File::create(fresh.index(), 0444).sink());
    store::publish_packs(layout, {fresh}, objects);
}

} // namespace mirror::bucket
