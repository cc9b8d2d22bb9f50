#include "mirror/store/insertion.hpp"

#include "layout.hpp"
#include "mirror/git/history.hpp"
#include "mirror/store/blobs.hpp"

#include <fmt/core.h>

namespace mirror::store {
namespace {

util::Error refusal(const std::string& name, const std::vector<Clash>& pinned) {
    constexpr std::size_t k_most_listed = 10;
    auto message = fmt::format("{} would change what other snapshots have pinned:", name);
    for (std::size_t i = 0; i < std::min(pinned.size(), k_most_listed); ++i) {
        message += fmt::format("\n    {} (in {})", pinned[i].what, pinned[i].other_snapshot);
    }
    if (pinned.size() > k_most_listed) {
        message += fmt::format("\n    and {} more", pinned.size() - k_most_listed);
    }
    return util::Error(message,
                       "Import with --replace to let it win, or use it alone with `mirror run BUNDLE`.");
}

/// True if all of the repository's own objects are in one pack: "info" and "pack" are all that is there.
bool is_one_pack(const git::Repository& repository) {
    return git::packs_in(repository.objects()).size() == 1 &&
           util::entries_of(repository.objects()).size() == 2;
}

} // namespace

Insertion::Insertion(Store& store)
    : m_store(store), m_lock(store.layout.lock_content(util::FileLock::Mode::shared)),
      m_scratch(store.layout) {}

void Insertion::add_blob(const util::Path& file, const std::string& sha256) {
    const std::scoped_lock lock(m_mutex);
    m_blobs.emplace(sha256, file);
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
    auto& added = m_objects.at(repository.key()).added;
    added.insert(added.end(), packs.begin(), packs.end());
}

void Insertion::rehearse(const std::vector<Addition>& additions, OnPinnedClash policy) {
    if (policy == OnPinnedClash::refuse) {
        write_index(additions, policy, false);
    }
}

std::vector<Clash> Insertion::commit(const std::vector<Addition>& additions, OnPinnedClash policy) {
    const auto& layout = m_store.layout;
    for (const auto& [sha256, file] : m_blobs) {
        seal_blob(file);
        layout.publish(file, layout.blob(sha256));
    }
    // Even with nothing added: a reused file may have been renamed by a process that died before its sync.
    util::sync_path(layout.blobs());
    util::sync_path(layout.blobs().parent_path());
    for (const auto& [key, objects] : m_objects) {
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
    return clashes;
}

std::vector<Clash> Insertion::write_index(const std::vector<Addition>& additions, OnPinnedClash policy,
                                          bool keep) {
    std::vector<Clash> all;
    m_store.index.transact([&] {
        for (const auto& addition : additions) {
            auto clashes = is_unpacked(addition.slot) ? std::vector<Clash>()
                                                      : find_clashes(m_store.index, *addition.snapshot);
            all.insert(all.end(), clashes.begin(), clashes.end());
            std::erase_if(clashes, [](const Clash& clash) { return !clash.pinned; });
            if (!clashes.empty() && policy == OnPinnedClash::refuse) {
                throw refusal(addition.slot, clashes);
            }
            m_store.index.put(addition.slot, *addition.snapshot);
        }
        return keep;
    });
    return all;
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
        if (!pack.is_sound()) { // A copy may have taken its very name.
            all_saved ? delete_pack(pack) : set_aside(pack);
        }
    }
}

} // namespace mirror::store
