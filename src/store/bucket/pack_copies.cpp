#include "pack_copies.hpp"

#include "layout.hpp"
#include "mirror/git/exact_packs.hpp"
#include "mirror/store/objects.hpp"
#include "packs.hpp"

namespace mirror::bucket {
namespace {

/// Empty if either file is missing.
std::string version_of_pack(const git::Pack& pack) {
    struct stat file {};
    struct stat index {};
    const bool is_there = stat(pack.file.c_str(), &file) == 0 && stat(pack.index().c_str(), &index) == 0;
    return is_there ? util::version_of(file) + util::version_of(index) : "";
}

} // namespace

class PackCopies::FolderLease : util::Immovable {
public:
    explicit FolderLease(Folder& folder) : m_folder(folder) { ++folder.leases; }
    ~FolderLease() {
        m_folder.released = store::CacheDatabase::now();
        --m_folder.leases;
    }

private:
    Folder& m_folder;
};

PackCopies::PackCopies(Bucket& bucket, store::Store& store, FileCopies& files, util::Path scratch,
                       bool keeps_copies, util::OnWarning on_warning)
    : m_bucket(bucket), m_store(store), m_files(files), m_scratch(std::move(scratch)),
      m_keeps_copies(keeps_copies), m_on_warning(std::move(on_warning)) {}

PackCopies::Folder& PackCopies::folder_named(const std::string& name) {
    const std::scoped_lock lock(m_mutex);
    const auto [place, is_new] = m_folders.try_emplace(name);
    if (is_new) {
        place->second.path = (m_keeps_copies ? m_store.layout.repositories() : m_scratch) / name;
    }
    return place->second;
}

store::LeasedObjects PackCopies::objects_of(const std::string& repository_key,
                                            const std::vector<model::BucketPack>* needed) {
    const std::string name = m_store.layout.objects(repository_key).filename();
    auto& folder = folder_named(name);
    const std::scoped_lock lock(folder.mutex);
    store::LeasedObjects objects = {folder.path, std::make_shared<const FolderLease>(folder)};
    read_index(folder, repository_key);
    std::map<std::string, model::BucketPack> chosen;
    for (const auto& pack : needed != nullptr ? *needed : std::vector<model::BucketPack>()) {
        chosen[pack.id] = pack;
    }
    std::uint64_t bytes = 0;
    std::vector<model::BucketPack> missing;
    for (const auto& [id, pack] : needed != nullptr ? chosen : folder.indexed) {
        if (folder.next_tries[id] <= std::chrono::steady_clock::now() && !has_sound_copy(folder, pack)) {
            missing.push_back(pack);
            bytes += pack.size + pack.index_size;
        }
    }
    if (missing.empty() || !m_bucket.is_up()) {
        m_store.cache.eviction.touch(name);
    } else if (m_keeps_copies) {
        const auto total = util::size_on_disk(folder.path) + bytes;
        total > m_files.limit() ? m_files.make_room_on_disk(bytes) : m_files.make_room(bytes);
        add_copy(folder, total, store::CacheDatabase::now());
    }
    for (const auto& pack : missing) {
        fetch(folder, pack, repository_key);
    }
    if (!missing.empty() && !folder.note.empty()) {
        store::save_exactness_note(m_store.layout, folder.path, folder.note, m_scratch);
    }
    return objects;
}

void PackCopies::fetch(Folder& folder, const model::BucketPack& pack, const std::string& repository_key) {
    const auto start = std::chrono::steady_clock::now();
    const auto problem = store::damage_found_by(
        [&] { download_pack(m_bucket, pack, false, m_store.layout, folder.path, m_scratch); });
    if (problem) {
        const auto end = std::chrono::steady_clock::now();
        folder.next_tries[pack.id] = end + std::chrono::seconds(5) + 10 * (end - start);
        m_on_warning(store::damaged("a git pack of " + repository_key, *problem));
    } else {
        folder.passed[pack.id] = version_of_pack(pack_in(folder.path, pack));
    }
}

void PackCopies::read_index(Folder& folder, const std::string& repository_key) {
    const auto version = m_store.index.version();
    if (folder.index_version == version) {
        return;
    }
    folder.indexed.clear();
    folder.next_tries.clear(); // An import may have mended them.
    for (const auto& repository : m_store.index.all_repositories(repository_key)) {
        if (repository.key() == repository_key) {
            for (const auto& pack : repository.bucket_packs) {
                folder.indexed[pack.id] = pack;
            }
            folder.note = repository.exactness_note;
        }
    }
    // A command reads what it began with, even if its snapshot is removed meanwhile.
    for (const auto& pack : m_keeps_copies ? git::packs_in(folder.path) : std::vector<git::Pack>()) {
        if (!folder.indexed.contains(id_of(pack))) {
            store::delete_pack(pack);
        }
    }
    folder.index_version = version;
}

bool PackCopies::has_sound_copy(Folder& folder, const model::BucketPack& pack) {
    const auto local = pack_in(folder.path, pack);
    const auto version = version_of_pack(local);
    if (version.empty() || folder.passed[pack.id] == version) {
        return !version.empty();
    }
    if (!local.try_is_sound().value_or(false)) {
        store::delete_pack(local);
        return false;
    }
    folder.passed[pack.id] = version;
    return true;
}

bool PackCopies::evict(Folder& folder) {
    constexpr std::int64_t k_between_requests = 3'000'000; // A clone takes several.
    // The thread that holds the mutex has a lease, and may be the one that is making room.
    if (folder.leases > 0 || store::CacheDatabase::now() - folder.released < k_between_requests) {
        return false;
    }
    const std::unique_lock lock(folder.mutex, std::try_to_lock);
    if (std::error_code ignored; lock && folder.leases == 0) {
        fs::remove_all(folder.path, ignored);
        folder.is_oversized = false;
        return true;
    }
    return false;
}

void PackCopies::add_copy(Folder& folder, std::uint64_t bytes, std::int64_t used) {
    folder.is_oversized = bytes > m_files.limit();
    if (folder.is_oversized) {
        m_store.cache.copies.forget(folder.path.filename());
    } else {
        m_store.cache.copies.put(folder.path.filename(), {bytes, used, false, [&folder](const std::string&) {
                                                              return evict(folder);
                                                          }});
    }
}

void PackCopies::evict_oversized() {
    const std::scoped_lock lock(m_mutex);
    for (auto& [name, folder] : m_folders) {
        if (folder.is_oversized) {
            evict(folder);
        }
    }
}

void PackCopies::take_stock() {
    for (const auto& path : util::entries_of(m_store.layout.repositories())) {
        add_copy(folder_named(path.filename()), util::size_on_disk(path), last_use_of(path / "pack"));
    }
}

} // namespace mirror::bucket
