#include "layout.hpp"

#include "mirror/store/store.hpp"
#include "mirror/util/digest.hpp"
#include "mirror/util/error.hpp"
#include "mirror/util/folder.hpp"
#include "mirror/util/jobs.hpp"

#include <fmt/core.h>

#include <fcntl.h>
#include <unistd.h>

namespace mirror::store {

namespace {

/// Syncs each ancestor that this user can write, since any of those may be new.
void sync_ancestors(util::Path path) {
    while (path.has_relative_path()) {
        path = path.parent_path();
        if (access(path.c_str(), R_OK | W_OK) == 0 || errno == EIO) {
            util::sync_path(path);
        }
    }
}

} // namespace

util::Path default_root(const util::Environment& environment) {
    const auto chosen = environment.get("MIRROR_STORE");
    return chosen.empty() ? environment.user_folder("XDG_DATA_HOME", ".local/share") / "mirror"
                          : util::Path(chosen);
}

util::Path trusted_keys_folder(const util::Path& root) {
    return root / "trusted";
}

bool is_store(const util::Path& root) {
    const auto has_entries = [&](const char* name) { return !util::entries_of(root / name).empty(); };
    return (fs::exists(root / "index.db") && !fs::is_empty(root / "index.db")) ||
           has_entries("blobs/sha256") || has_entries("git") || has_entries("tmp") ||
           (has_entries("snapshots") && fs::exists(root / "content.lock"));
}

std::vector<util::Path> writable_parts(const util::Path& root) {
    return {root / "index.db", root / "blobs/sha256", root / "git", root / "tmp"};
}

Layout::Layout(const util::Path& root)
    : m_root((fs::weakly_canonical(fs::absolute(root)) / "").parent_path()) {
    if (!fs::exists(m_root)) {
        fs::create_directories(m_root.parent_path());
        if (mkdir(m_root.c_str(), 0700) != 0 && errno != EEXIST) {
            util::throw_system_error("make the store " + m_root.string());
        }
    }
    m_root_status = util::File::open(m_root, O_RDONLY | O_DIRECTORY).status();
    refuse_unrelated_folder();
    if (access(m_root.c_str(), W_OK) != 0 && (errno == EROFS || errno == EACCES) && fs::exists(index())) {
        fs::create_directory(m_stand_in.emplace().path() / "tmp");
        return;
    }
    if (!fs::exists(index())) {
        sync_ancestors(m_root);
    }
    for (const auto& file : {index(), m_root / "content.lock", unpacked_lock()}) {
        if (!fs::exists(file) && (file != index() || !has_content())) {
            make_file(file);
        }
    }
    for (const auto& folder : {blobs(), repositories(), temporary()}) {
        make_folder(folder);
    }
}

void Layout::require_writable() const {
    if (is_read_only()) {
        throw util::Error(fmt::format("cannot change the store {}: it is read-only for you", m_root.string()),
                          "Run this as its owner and with its disk writable, or choose another with --store.",
                          util::Error::Kind::local);
    }
}

void Layout::refuse_unrelated_folder() const {
    // Under a new index, gc would take whatever is in these folders for garbage.
    const auto has_index = [this] { return fs::exists(index()) && !fs::is_empty(index()); };
    // A folder with descriptions is clearly a store, and Index will say how to repair it.
    if (has_index() || (fs::exists(descriptions()) && fs::exists(m_root / "content.lock"))) {
        return;
    }
    for (const auto& folder : {blobs(), repositories(), temporary()}) {
        // The index is looked for again, since another process may be making this store right now.
        if (!util::entries_of(folder).empty() && !has_index()) {
            throw util::Error(
                fmt::format("{} has no index.db, or an empty one, yet {} is not empty", m_root.string(),
                            folder.string()),
                "Choose an empty folder with --store. If this was a store, restore its index.db: it has no "
                "snapshots/ for `mirror check --repair` to rebuild one from.");
        }
    }
}

bool Layout::has_content() const {
    return !util::entries_of(descriptions()).empty() || !util::entries_of(repositories()).empty() ||
           !util::entries_of(blobs()).empty();
}

util::FileLock Layout::lock_index() const {
    const auto file = m_root / "index.lock";
    auto lock = util::FileLock::acquire(file, writers_lock_mode());
    give_to_owner(file);
    return lock;
}

util::Path Layout::objects(const std::string& repository_key) const {
    return repositories() / util::sha256_hex(repository_key);
}

util::FileLock Layout::lock_content(util::FileLock::Mode mode, const std::function<void()>& on_wait) const {
    const auto file = m_root / "content.lock";
    if (mode == util::FileLock::Mode::exclusive) {
        require_writable();
    }
    if (auto lock = util::FileLock::try_acquire(file, mode)) {
        return std::move(*lock);
    }
    if (on_wait) {
        on_wait();
    }
    return util::FileLock::acquire(file, mode);
}

void Layout::make_file(const util::Path& file) const {
    util::File::open(file, O_WRONLY | O_CREAT, 0600);
    give_to_owner(file);
}

void Layout::make_folder(const util::Path& folder) const {
    if (fs::exists(folder)) {
        return;
    }
    make_folder(folder.parent_path());
    if (mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) {
        util::throw_system_error("make " + folder.string());
    }
    give_to_owner(folder);
    util::sync_path(folder.parent_path());
}

void Layout::make_durable(const util::Path& path) const {
    give_to_owner(path);
    util::sync_path(path);
}

void Layout::seal_durably(const std::vector<std::string_view>& files) const {
    // A disk serves many syncs at once almost as fast as one.
    constexpr std::size_t k_syncs_at_once = 64;
    util::Jobs(k_syncs_at_once).for_each(files.size(), [&](std::size_t i) {
        const util::Path file(files[i]);
        seal_blob(file);
        make_durable(file);
    });
}

void Layout::publish(const util::Path& from, const util::Path& to) const {
    auto parts = fs::is_directory(from) ? util::entries_of(from) : std::vector<util::Path>();
    parts.push_back(from);
    for (const auto& part : parts) {
        make_durable(part);
    }
    fs::rename(from, to);
}

void Layout::keep_cache_reserve() const {
    constexpr std::size_t k_size = 96UL << 10U; // Enough for the journal of a few rows.
    try {
        if (util::size_on_disk(cache_reserve()) != k_size) {
            // Random, so that a file system cannot compress it away.
            util::write_file(cache_reserve(), util::random_hex(k_size / 2), 0600);
            give_to_owner(cache_reserve());
        }
    } catch (const util::Error&) {
        std::error_code ignored;
        fs::remove(cache_reserve(), ignored);
    }
}

void Layout::give_to_owner(const util::Path& path) const {
    if (geteuid() == 0 && m_root_status.st_uid != 0 && !is_read_only() &&
        lchown(path.c_str(), m_root_status.st_uid, m_root_status.st_gid) != 0) {
        util::throw_system_error("give the store's owner " + path.string());
    }
}

void Layout::give_tree_to_owner(const util::Path& folder) const {
    give_to_owner(folder);
    fs::walk(folder, [this](const fs::Entry& entry) {
        give_to_owner(entry.path());
        return true;
    });
}

} // namespace mirror::store
