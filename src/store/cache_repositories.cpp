#include "mirror/store/cache.hpp"
#include "mirror/util/digest.hpp"
#include "mirror/util/folder.hpp"
#include "rows.hpp"

#include <fmt/core.h>

#include <utility>

// The parts of Cache that keep repositories.

namespace mirror::store {
namespace {

using Mode = util::FileLock::Mode;

} // namespace

util::Path Cache::folder_of(const std::string& key) const {
    return repositories() / util::sha256_hex(key);
}

util::Path Cache::lock_file(const util::Path& folder, std::string_view kind) const {
    return root() / "locks" / fmt::format("{}.{}", folder.filename().string(), kind);
}

util::FileLock Cache::lease(const std::string& key) const {
    return util::FileLock::acquire(lock_file(folder_of(key), "use"), Mode::shared);
}

util::FileLock Cache::lock_for_writing(const std::string& key) const {
    return util::FileLock::acquire(lock_file(folder_of(key), "write"), Mode::exclusive);
}

std::optional<CachedRepository> Cache::repository(const std::string& key) {
    const auto find_record = [&] {
        std::string record;
        outlasting([&] {
            run("SELECT record FROM repositories WHERE key = ?", {key},
                [&](const auto& row) { record = row.text(0); });
        });
        return record;
    };
    if (find_record().empty()) { // Or every name that a client makes up would leave a lock file.
        return std::nullopt;
    }
    auto held = std::make_shared<util::FileLock>(lease(key));
    const auto record = find_record();
    if (record.empty()) {
        return std::nullopt;
    }
    std::optional<CachedRepository> found;
    outlasting([&] {
        found = CachedRepository{decode_record(*m_database, record, model::read_repository),
                                 util::sha256_hex(record), folder_of(key), std::move(held)};
    });
    return found;
}

util::Strings Cache::repository_keys() {
    util::Strings keys;
    run("SELECT key FROM repositories ORDER BY key", {},
        [&](const auto& row) { keys.push_back(row.text(0)); });
    return keys;
}

void Cache::put(const model::Repository& repository) {
    const auto key = repository.key();
    const auto folder = folder_of(key);
    for (const auto& changed : {folder / "objects/pack", folder / "objects", folder, repositories()}) {
        util::sync_path(changed); // Git has synced the packs, but not their names.
    }
    run("INSERT INTO repositories VALUES (?, ?, ?, ?) "
        "ON CONFLICT (key) DO UPDATE SET record = excluded.record, cost = excluded.cost",
        {key, util::compact_json(model::to_json(repository)),
         static_cast<std::int64_t>(util::size_on_disk(folder)), use_time()});
}

bool Cache::remove_repository(const std::string& key) {
    const auto unused = util::FileLock::try_acquire(lock_file(folder_of(key), "use"), Mode::exclusive);
    if (unused) {
        run("DELETE FROM repositories WHERE key = ?", {key});
        fs::remove_all(folder_of(key));
    }
    return unused.has_value();
}

void Cache::discard_repository(const std::string& key) {
    const auto writing = lock_for_writing(key);
    // Not the usual order: after a crash, a row without its folder shows as damage, whereas a folder without
    // its row would be built on.
    fs::remove_all(folder_of(key));
    run("DELETE FROM repositories WHERE key = ?", {key});
}

} // namespace mirror::store
