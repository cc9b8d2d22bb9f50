#include "mirror/store/bucket/snapshots.hpp"

#include "lease.hpp"
#include "marks.hpp"
#include "mirror/git/exact_packs.hpp"
#include "mirror/git/history.hpp"
#include "mirror/store/objects.hpp"
#include "packs.hpp"
#include "parts.hpp"

namespace mirror::bucket {
namespace {

/// Puts snapshots in the bucket: their content first, and then their descriptions.
class Publication {
public:
    Publication(ReplicaParts& parts, store::Store& source, const std::vector<store::Addition>& additions,
                bool is_push, util::Progress& progress)
        : m_parts(parts), m_bucket(parts.bucket), m_source(source), m_is_push(is_push), m_progress(progress) {
        for (const auto& addition : additions) {
            m_names.insert(addition.snapshot->name);
        }
        for (const auto& addition : additions) {
            add(addition);
        }
    }

    void commit() {
        constexpr int k_most_attempts = 3;
        bool is_described = false;
        // If the claim lapses, gc may have taken some of the content, so all of it is looked at again.
        for (int attempts = 0; attempts < k_most_attempts; ++attempts) {
            Lease claim(m_bucket, Lease::k_claim, git::as_lines({m_digests.begin(), m_digests.end()}));
            wait_for_sweeps(claim);
            remove_marks(m_bucket, m_digests);
            send_bodies();
            if (claim.is_held() && !std::exchange(is_described, true)) {
                describe();
            }
            if (claim.is_held()) {
                return;
            }
        }
        throw util::Error("the connection to " + m_bucket.url() + " kept pausing for minutes",
                          "Import again.");
    }

private:
    void add(const store::Addition& addition) {
        auto& snapshot = m_snapshots.emplace_back(*addition.snapshot);
        snapshot.leave_bucket();
        for (auto& repository : snapshot.repositories) {
            const util::Activity activity(m_progress, repository.urls.at(0));
            if (const auto problem = store::damage_found_by([&] { choose_packs(addition, repository); })) {
                throw store::damaged(repository.urls.at(0), *problem);
            }
        }
        for (const auto& file : snapshot.files) {
            m_files.emplace(file.sha256, &file);
        }
        for (auto& body : bodies_of(snapshot)) {
            if (m_digests.insert(body.sha256).second) {
                m_bodies.push_back(std::move(body));
            }
        }
    }

    /// A delta adds a pack to those of its base, so they are listed as they are.
    void choose_packs(const store::Addition& addition, model::Repository& repository) {
        std::map<std::string, git::Pack> by_id;
        for (const auto& folder : m_source.content.git_objects_of({{addition.slot, 0, repository}})) {
            for (const auto& pack : git::packs_in(folder)) {
                by_id.emplace(id_of(pack), pack);
            }
            repository.exactness_note = util::try_read_file(git::exactness_note(folder)).value_or("");
        }
        std::vector<git::Pack> packs;
        packs.reserve(by_id.size());
        for (const auto& [id, pack] : by_id) {
            packs.push_back(pack);
        }
        // A bundle's were checked as they were unpacked.
        if (const auto problem =
                m_is_push ? store::history_damage(packs, repository.contents, m_parts.scratch.path())
                          : std::nullopt) {
            throw damage_in_bucket(*problem);
        }
        if (needs_own_pack(packs, repository)) {
            git::Repository all(m_parts.scratch.path() / ("packs-" + util::random_hex(8)));
            all.borrow(packs);
            all.set_shallow(repository.contents.shallow);
            packs = git::write_packs(all, repository.contents.tips(), git::Borrowed::include,
                                     all.path() / "joined");
        }
        for (const auto& pack : packs) {
            if (!m_packs.contains(pack.file)) {
                for (const auto& blob : m_packs.emplace(pack.file, LocalPack::of(pack)).first->second.blobs) {
                    m_pack_blobs.emplace(blob.sha256, blob);
                }
            }
            repository.bucket_packs.push_back(m_packs.at(pack.file).described);
        }
    }

    /// A store's packs may hold other snapshots' commits, which must stay behind. And many deltas' packs are
    /// worth joining, unless another snapshot keeps them in the bucket anyway.
    bool needs_own_pack(const std::vector<git::Pack>& packs, const model::Repository& repository) const {
        constexpr std::size_t k_most_packs = 16;
        const bool has_others =
            std::ranges::any_of(m_source.index.repositories(repository.key(), {}),
                                [this](const auto& row) { return !m_names.contains(row.slot); });
        return m_is_push ? has_others : packs.size() > k_most_packs && !has_others;
    }

    void wait_for_sweeps(Lease& claim) {
        for (bool has_said = false; !claim.list_live(Lease::k_sweep).empty();
             util::sleep_for(std::chrono::milliseconds(500), {})) {
            if (!std::exchange(has_said, true)) {
                m_progress.warn("waiting for a gc of the bucket to end");
            }
        }
    }

    void send_bodies() {
        std::uint64_t total = 0;
        for (const auto& body : m_bodies) {
            total += body.size;
        }
        util::Activity activity(m_progress, m_bucket.url());
        std::atomic<std::uint64_t> done = 0;
        const auto count = [&](std::uint64_t bytes) {
            activity.advance(std::min(done += bytes, total), total);
        };
        for_each_body(m_bodies, [&](const Body& body) {
            // What the bucket has already is read, so that an import mends it if it is damaged.
            if (store::damage_found_by([&] { verify(m_bucket, body, count); })) {
                upload(m_bucket, body, open(body), count);
            }
        });
    }

    store::Content open(const Body& body) {
        const auto pack = m_pack_blobs.find(body.sha256);
        return pack != m_pack_blobs.end()
                   ? store::BlobOpener().open(pack->second, store::Check::on_read)
                   : m_source.content.open_file(*m_files.at(body.sha256), store::Check::on_read);
    }

    void describe() {
        Catalogue catalogue(m_bucket);
        for (const auto& snapshot : m_snapshots) {
            catalogue.add(snapshot);
            catalogue.remove(snapshot.name);
        }
    }

    ReplicaParts& m_parts;
    Bucket& m_bucket;
    store::Store& m_source;
    bool m_is_push;
    util::Progress& m_progress;
    std::set<std::string> m_names;
    std::list<model::Snapshot> m_snapshots;
    std::map<util::Path, LocalPack> m_packs;
    /// These three go by SHA-256.
    std::map<std::string, const model::File*> m_files;
    std::map<std::string, store::Blob> m_pack_blobs;
    std::set<std::string> m_digests;
    std::vector<Body> m_bodies;
};

} // namespace

std::vector<store::Clash> add_snapshots(const Replica& replica, store::Store& source,
                                        const std::vector<store::Addition>& additions, AddedBy added_by,
                                        store::OnPinnedClash policy, util::Progress& progress) {
    auto named = additions;
    for (auto& addition : named) {
        addition.slot = addition.snapshot->name;
    }
    // Snapshots from one store were allowed to clash there.
    const bool is_push = added_by == AddedBy::push;
    auto clashes = store::Insertion(replica.store())
                       .find_clashes(named, is_push ? store::OnPinnedClash::replace : policy);
    if (is_push) {
        std::erase_if(clashes, [&](const store::Clash& clash) {
            return std::ranges::count(named, clash.other_snapshot, &store::Addition::slot) > 0;
        });
    }
    if (is_push && policy == store::OnPinnedClash::refuse) {
        store::refuse_pinned("the push", clashes);
    }
    Publication(replica.parts, source, additions, is_push, progress).commit();
    return clashes;
}

} // namespace mirror::bucket
