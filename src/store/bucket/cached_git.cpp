#include "cached_git.hpp"

#include "layout.hpp"
#include "mirror/git/repository.hpp"
#include "mirror/model/snapshot_json.hpp"
#include "mirror/util/folder.hpp"
#include "packs.hpp"

namespace mirror::bucket {
namespace {

/// Links the packs into `objects`, so that a refresh or a repack need not wait for their upload.
std::optional<Record> freeze(store::CacheRepositories& repositories, const std::string& key,
                             const util::Path& objects) {
    const auto lease = repositories.lease(key);
    const auto no_writers = repositories.lock_for_writing(key);
    const auto cached = repositories.find(key);
    if (!cached) {
        return std::nullopt;
    }
    link_packs(git::packs_in(repositories.git_objects(key)), objects);
    const auto changed = util::parse_number(util::try_read_file(cached->folder / k_change_note).value_or(""));
    return Record{
        key, {}, cached->record, cached->is_withdrawn(), static_cast<http::Time>(changed.value_or(0))};
}

/// A date in the future means only that some clock is wrong.
bool is_overtaken(const Record& own, const Record& held) {
    return held.changed > own.changed && held.changed <= http::now();
}

bool is_in_bucket(Bucket& bucket, const model::BucketPack& pack) {
    return std::ranges::all_of(bodies_of(pack, true),
                               [&](const Body& body) { return bucket.stat(body.key()).has_value(); });
}

} // namespace

std::optional<Record> share_repository(Bucket& bucket, store::Store& source, const std::string& key,
                                       const util::Path& scratch) {
    const util::TempFolder frozen(scratch);
    auto record = freeze(source.cache.repositories, key, frozen.path());
    if (!record) {
        return std::nullopt;
    }
    const auto record_key = Record::key_of_repository(key);
    const auto before = Record::read(bucket, record_key).value_or(Record());
    if (is_overtaken(*record, before)) {
        return record;
    }
    const auto held = before.repository.value_or(model::Repository()).bucket_packs;
    auto& packs = record->repository.value().bucket_packs;
    const auto share_packs = [&] {
        for (const auto& pack : git::packs_in(frozen.path())) {
            if (const auto same = std::ranges::find(held, id_of(pack), &model::BucketPack::id);
                same != held.end() && is_in_bucket(bucket, *same)) {
                packs.push_back(*same);
                continue;
            }
            const auto local = LocalPack::of(pack);
            const auto bodies = bodies_of(packs.emplace_back(local.described), true);
            for (std::size_t i = 0; i < bodies.size(); ++i) {
                upload(bucket, bodies[i], store::BlobOpener().open(local.blobs.at(i), store::Check::on_read));
            }
        }
    };
    if (store::damage_found_by(share_packs)) {
        return std::nullopt;
    }
    if (!std::ranges::all_of(packs, [&](const auto& pack) { return is_in_bucket(bucket, pack); })) {
        throw util::Error("a pack of " + key + " was deleted as an orphan before its record was written",
                          "Try again.", util::Error::Kind::transient);
    }
    if (!is_overtaken(*record, Record::read(bucket, record_key).value_or(Record()))) {
        bucket.write(record_key, record->encode());
    }
    return record;
}

void restore_repository(Bucket& bucket, const Record& record, store::Store& target,
                        const util::Path& scratch) {
    auto& repositories = target.cache.repositories;
    auto wanted = record.repository.value();
    const auto key = wanted.key();
    git::Repository repository(repositories.folder_of(key));
    for (const auto& pack : std::exchange(wanted.bucket_packs, {})) {
        if (!fs::exists(pack_in(repository.objects(), pack).index())) {
            download_pack(bucket, pack, true, target.layout, repository.objects(), scratch);
        }
    }
    git::reset_to(repository, wanted.contents);
    repositories.put(wanted);
    repositories.set_withdrawn(repositories.find(key).value(), record.is_withdrawn);
    const auto& layout = target.layout;
    layout.give_to_owner(layout.cache_lock(repository.path(), "use"));
    layout.give_to_owner(layout.cache_lock(repository.path(), "write"));
    layout.give_tree_to_owner(repository.path());
}

std::string state_of(model::Repository repository, bool is_withdrawn) {
    repository.bucket_packs.clear();
    return util::sha256_hex(util::compact_json(to_json(repository)) + (is_withdrawn ? " withdrawn" : ""));
}

} // namespace mirror::bucket
