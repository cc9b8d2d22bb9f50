#include "mirror/store/insertion.hpp"

#include "layout.hpp"
#include "mirror/git/exact_packs.hpp"
#include "mirror/git/history.hpp"

namespace mirror::store {
namespace {

bool is_one_pack(const git::Repository& repository) {
    return git::packs_in(repository.objects()).size() == 1 && !git::has_loose_objects(repository.objects());
}

std::vector<git::Contents> indexed_parts(Store& store, const std::string& repository_key) {
    std::vector<git::Contents> parts;
    for (auto& repository : store.index.all_repositories(repository_key)) {
        if (repository.key() == repository_key) {
            parts.push_back(std::move(repository.contents));
        }
    }
    return parts;
}

} // namespace

Insertion::Insertion(Store& store)
    : m_store(store), m_lock(store.layout.lock_content(util::FileLock::Mode::shared)),
      m_scratch(store.layout) {
    store.layout.require_writable();
}

void Insertion::add_blob(const util::Path& file, const util::ChunkDigests& digests) {
    const std::scoped_lock lock(m_mutex);
    if (m_blobs.emplace(digests.sha256, file).second && !digests.states.empty()) {
        m_chunk_digests.push_back(digests);
    }
}

std::vector<git::Pack> Insertion::usable_packs(const std::string& repository_key) {
    std::unique_lock lock(m_mutex);
    if (!m_objects.contains(repository_key)) {
        lock.unlock();
        auto stored = sort_packs(m_store.layout.objects(repository_key));
        lock.lock();
        m_objects.emplace(repository_key, Objects{std::move(stored), {}});
    }
    const auto& objects = m_objects.at(repository_key);
    auto packs = objects.stored.sound;
    packs.insert(packs.end(), objects.added.begin(), objects.added.end());
    return packs;
}

void Insertion::add_objects(git::Repository& source, const model::Repository& repository) {
    const auto held = usable_packs(repository.key());
    auto packs = git::packs_in(source.objects());
    if (!held.empty() || !is_one_pack(source)) {
        source.borrow(held);
        source.set_shallow(repository.contents.shallow);
        packs = git::write_packs(source, repository.contents.tips(), git::Borrowed::leave_out,
                                 scratch() / ("objects-" + util::random_hex(8)));
    }
    const std::scoped_lock lock(m_mutex);
    auto& objects = m_objects.at(repository.key());
    util::append(objects.added, std::move(packs));
    objects.note = util::try_read_file(git::exactness_note(source.objects()));
}

void Insertion::rehearse(const std::vector<Addition>& additions, OnPinnedClash policy) {
    if (policy == OnPinnedClash::refuse) {
        write_index(additions, policy, false);
    }
}

std::vector<Clash> Insertion::commit(const std::vector<Addition>& additions, OnPinnedClash policy) {
    const auto& layout = m_store.layout;
    std::vector<std::string_view> files;
    for (const auto& blob : m_blobs) {
        files.emplace_back(blob.second);
    }
    layout.seal_durably(files);
    for (const auto& digests : m_chunk_digests) {
        save_chunk_digests(layout.blob_of(digests.sha256, digests.size).digests_file, digests);
    }
    for (const auto& [sha256, file] : std::exchange(m_blobs, {})) {
        fs::rename(file, layout.blob(sha256));
    }
    // Sync even if nothing was added: a reused file may come from a process that died before its sync.
    util::sync_path(layout.blobs());
    util::sync_path(layout.blobs().parent_path());
    util::Strings to_prove;
    for (const auto& [key, objects] : m_objects) {
        if (is_worth_proving(key)) {
            to_prove.push_back(key);
        }
        if (!objects.added.empty() || !objects.stored.sound.empty()) {
            publish_packs(layout, objects.added, layout.objects(key));
        }
    }
    auto clashes = write_index(additions, policy, true);
    for (const auto& [key, objects] : m_objects) {
        if (!objects.stored.damaged.empty()) {
            retire_damaged_packs(key);
        }
    }
    for (const auto& key : to_prove) {
        note_exact_packs(key);
    }
    return clashes;
}

std::vector<Clash> Insertion::write_index(const std::vector<Addition>& additions, OnPinnedClash policy,
                                          bool keep) {
    std::vector<Clash> all;
    m_store.index.transact([&] {
        for (const auto& addition : additions) {
            if (is_named(addition.slot)) {
                auto clashes = store::find_clashes(m_store.index, *addition.snapshot);
                if (policy == OnPinnedClash::refuse) {
                    refuse_pinned(addition.slot, clashes);
                }
                util::append(all, std::move(clashes));
                m_store.index.remove(salvage_slot(addition.slot));
            }
            m_store.index.put(addition.slot, *addition.snapshot);
        }
        return keep;
    });
    return all;
}

/// Call it before the index changes. Stored packs that are inexact seldom become exact by an addition, and
/// finding out takes a walk over the whole history, so they are left to gc.
bool Insertion::is_worth_proving(const std::string& repository_key) {
    if (const auto& own = m_objects.at(repository_key);
        own.stored.sound.empty() || !own.stored.damaged.empty()) {
        return true;
    }
    try {
        return is_noted_exact(m_store.layout.objects(repository_key), indexed_parts(m_store, repository_key),
                              scratch());
    } catch (const util::Error&) {
        return false; // A note only saves time, so it must not fail the commit.
    }
}

void Insertion::note_exact_packs(const std::string& repository_key) {
    const auto objects = m_store.layout.objects(repository_key);
    if (const auto& own = m_objects.at(repository_key); own.note && own.stored.sound.empty()) {
        save_exactness_note(m_store.layout, objects, *own.note, scratch()); // It spares the walk below.
    }
    try {
        note_if_exact(m_store.layout, objects, indexed_parts(m_store, repository_key), scratch());
    } catch (const util::Error&) {
        return; // The commit stands. Another snapshot's damage, for one, only leaves the clones to git.
    }
}

/// Git reads an object from whichever pack it finds first, so a damaged pack must not stay beside its
/// replacement. What other snapshots can still read of it is copied out first.
void Insertion::retire_damaged_packs(const std::string& repository_key) {
    const auto objects = m_store.layout.objects(repository_key);
    auto packs = sort_packs(objects);
    bool all_saved = true;
    for (const auto& repository : m_store.index.all_repositories(repository_key)) {
        if (repository.key() == repository_key &&
            history_damage(packs.sound, repository.contents, scratch())) {
            const auto saved =
                salvage(objects, repository.contents, scratch() / ("saved-" + util::random_hex(8)));
            publish_packs(m_store.layout, saved, objects);
            all_saved &= !saved.empty();
        }
    }
    for (const auto& pack : packs.damaged) {
        if (!pack.is_sound()) { // A salvaged copy may have replaced it under the same name.
            all_saved ? delete_pack(pack) : set_aside(pack);
        }
    }
}

} // namespace mirror::store
