#include "mirror/store/bucket/snapshots.hpp"

#include "mirror/git/exact_packs.hpp"
#include "mirror/util/folder.hpp"
#include "packs.hpp"
#include "parts.hpp"

// Taking snapshots out of the bucket. addition.cpp puts them in.

namespace mirror::bucket {
namespace {

/// Skips the SHA-256s that are `held`, and adds the others. Returns how many bytes it fetched.
std::uint64_t pull_files(Bucket& bucket, const model::Snapshot& snapshot, std::set<std::string>& held,
                         store::Store& target, store::Insertion& insertion, util::Progress& progress) {
    std::map<std::string, const model::File*> files;
    std::vector<Body> bodies;
    std::uint64_t total = 0;
    for (const auto& file : snapshot.files) {
        if (held.insert(file.sha256).second &&
            target.content.damage_to(file.sha256, file.size, store::Check::digest)) {
            bodies.push_back(Body::of_snapshot(file.sha256, file.size));
            files[file.sha256] = &file;
            total += file.size;
        }
    }
    util::require_space(target.root(), total, snapshot.name,
                        "Free some space there, or choose another disk with --store.");
    util::Activity activity(progress, snapshot.name);
    std::atomic<std::uint64_t> done = 0;
    for_each_body(bodies, [&](const Body& body) {
        const auto path = insertion.scratch() / body.sha256;
        auto file = util::File::create(path);
        const auto write = [&, sink = file.eager_sink()](std::string_view bytes) {
            sink(bytes);
            activity.advance(done += bytes.size(), total);
        };
        if (const auto problem =
                store::damage_found_by([&] { insertion.add_blob(path, download(bucket, body, write)); })) {
            throw store::damaged(files.at(body.sha256)->urls.at(0), *problem);
        }
    });
    return total;
}

void pull_repository(ReplicaParts& parts, const model::Repository& repository, store::Insertion& insertion) {
    git::Repository staged(insertion.scratch() / ("repository-" + util::random_hex(8)));
    const auto objects = parts.git_objects(repository.key(), &repository.bucket_packs).folder;
    try {
        std::vector<git::Pack> packs;
        for (const auto& pack : repository.bucket_packs) {
            packs.push_back(pack_in(objects, pack));
        }
        std::erase_if(packs, [](const git::Pack& pack) { return !fs::exists(pack.index()); });
        link_packs(packs, staged.objects());
        git::check_and_note(staged, repository.contents);
    } catch (const util::Error& error) {
        throw error.kind() == util::Error::Kind::local ? error
                                                       : store::damaged(repository.urls.at(0), error.what());
    }
    insertion.add_objects(staged, repository);
}

} // namespace

void remove_snapshots(const Replica& replica, const util::Strings& names) {
    Catalogue catalogue(replica.parts.bucket);
    for (const auto& name : names) {
        if (!catalogue.has(name)) {
            replica.sync_snapshots();
            throw no_such_snapshot(replica, name);
        }
    }
    for (const auto& name : names) {
        catalogue.remove(name);
    }
}

std::vector<store::Clash> pull_snapshots(const Replica& replica,
                                         const std::vector<store::Addition>& additions, store::Store& target,
                                         util::Progress& progress) {
    // A commit takes longer the more snapshots there are, but a kill loses all since the last.
    constexpr std::uint64_t k_bytes_per_commit = 1ULL << 30U;
    std::vector<store::Clash> clashes;
    std::set<std::string> held;
    for (auto next = additions.begin(); next != additions.end();) {
        store::Insertion insertion(target);
        std::list<model::Snapshot> copies;
        std::vector<store::Addition> batch;
        for (std::uint64_t bytes = 0; next != additions.end() && bytes < k_bytes_per_commit; ++next) {
            const auto& snapshot = *next->snapshot;
            bytes += pull_files(replica.parts.bucket, snapshot, held, target, insertion, progress);
            for (const auto& repository : snapshot.repositories) {
                const util::Activity activity(progress, repository.urls.at(0));
                pull_repository(replica.parts, repository, insertion);
            }
            copies.emplace_back(snapshot).leave_bucket();
            batch.push_back({next->slot, &copies.back()});
        }
        util::append(clashes, insertion.commit(batch, store::OnPinnedClash::replace));
    }
    return clashes;
}

void read_small_files(const Replica& replica, const model::Snapshot& snapshot, SmallFiles what,
                      const std::set<std::string>& unwanted) {
    auto room = what == SmallFiles::keep
                    ? std::min<std::uint64_t>(fs::space(replica.store().root()).available / 10, 1ULL << 30U)
                    : UINT64_MAX;
    std::vector<Body> bodies;
    for (const auto& file : snapshot.files) {
        if (file.size > 0 && file.size <= std::min(util::k_chunk_size, room) &&
            !unwanted.contains(file.sha256)) {
            room -= file.size;
            bodies.push_back(Body::of_snapshot(file.sha256, file.size));
        }
    }
    replica.parts.files.read_ahead(std::move(bodies), what == SmallFiles::keep);
}

} // namespace mirror::bucket
