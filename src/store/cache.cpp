#include "mirror/store/cache.hpp"

#include "mirror/snapshot/json.hpp"
#include "mirror/store/blobs.hpp"
#include "mirror/util/folder.hpp"
#include "rows.hpp"
#include "schema.hpp"

#include <fmt/core.h>

#include <fcntl.h>

#include <chrono>
#include <set>
#include <utility>

namespace mirror::store {
namespace {

namespace fs = std::filesystem;
using Mode = util::FileLock::Mode;

/// In microseconds, so that uses keep their order.
std::int64_t moment() {
    return std::chrono::duration_cast<std::chrono::microseconds>(
               std::chrono::system_clock::now().time_since_epoch())
        .count();
}

/// A file takes whole blocks, and its row takes room too.
std::int64_t cost_of(const CacheEntry& entry) {
    constexpr std::uint64_t k_block = 4096;
    return static_cast<std::int64_t>(((entry.size + entry.headers.size()) / k_block + 1) * k_block);
}

} // namespace

void Cache::create() {
    for (const auto* folder : {"files", "git", "locks"}) {
        m_layout.make_folder(root() / folder);
    }
    if (const auto file = database_file(); !fs::exists(file)) {
        util::sync_path(m_layout.root()); // Whoever made the folder may have died before that.
        util::File::open(file, O_WRONLY | O_CREAT, 0600);
        m_layout.hand_over(file);
    }
    outlasting([this] { open(); });
}

bool Cache::open() {
    if (m_is_open) {
        return true;
    }
    if (fs::exists(database_file())) {
        prepare_cache_schema(m_database.emplace(database_file()));
        m_is_open = true;
    }
    return m_is_open;
}

void Cache::run(const std::string& sql, std::initializer_list<Database::Value> values,
                const std::function<void(const Database::Row&)>& on_row) {
    const std::scoped_lock lock(m_mutex);
    if (open()) {
        m_database->run(sql.c_str(), values, on_row);
    }
}

void Cache::transact(const std::function<void()>& change) {
    const std::scoped_lock lock(m_mutex);
    if (open()) {
        Database::Transaction transaction(*m_database, Database::Transaction::Intent::write);
        change();
        transaction.commit();
    }
}

std::vector<CacheEntry> Cache::select(std::string_view condition,
                                      std::initializer_list<Database::Value> values) {
    std::vector<CacheEntry> entries;
    const bool is_whole = outlasting([&] {
        run(fmt::format(
                "SELECT url, variant, status, reason, headers, requested, received, redirected, secure, "
                "sha256, size, "
                "project, filename, requires_python, name FROM entries WHERE {} ORDER BY received DESC, "
                "rowid DESC",
                condition),
            values, [&](const auto& row) {
                const pypi::Distribution python = {row.text(11), row.text(12), row.text(13)};
                entries.push_back(
                    {row.text(0), row.text(1), static_cast<int>(row.number(2)), row.text(3), row.text(4),
                     row.number(5), row.number(6), row.number(7) != 0, row.number(8) != 0, row.text(9),
                     static_cast<std::uint64_t>(row.number(10)),
                     python.project.empty() ? std::nullopt : std::optional(python), row.text(14)});
            });
    });
    if (!is_whole) {
        entries.clear();
    }
    return entries;
}

std::vector<CacheEntry> Cache::entries_for(const std::string& url) {
    return select("url = ?", {url});
}

std::vector<CacheEntry> Cache::entries_of_project(const std::string& project) {
    return select("project = ?", {project});
}

std::vector<CacheEntry> Cache::all_entries() {
    return select("1", {});
}

void Cache::put(CacheEntry& entry, const util::Path& body) {
    entry.name = util::random_hex(16);
    seal_blob(body);
    util::sync_path(body); // The slow part, before the database is held.
    const auto python = entry.python.value_or(pypi::Distribution());
    std::vector<CacheEntry> replaced;
    // The rename is inside the transaction, so that gc never takes the file for a leftover.
    try {
        transact([&] {
            m_layout.publish(body, path_of(entry));
            util::sync_path(files());
            replaced = select("url = ? AND variant = ?", {entry.url, entry.variant});
            run("DELETE FROM entries WHERE url = ? AND variant = ?", {entry.url, entry.variant});
            run("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                {entry.name, entry.url, entry.variant, entry.status, entry.reason, entry.headers,
                 entry.requested, entry.received, entry.is_redirected ? 1 : 0, entry.is_secure ? 1 : 0,
                 entry.sha256, static_cast<std::int64_t>(entry.size), python.project, python.filename,
                 python.requires_python, cost_of(entry), moment()});
        });
    } catch (const std::exception&) {
        // A commit can fail in its last sync, and stand all the same.
        if (std::error_code ignored; select("name = ?", {entry.name}).empty()) {
            fs::remove(path_of(entry), ignored);
        }
        throw;
    }
    for (const auto& old : replaced) {
        fs::remove(path_of(old));
    }
}

void Cache::update(const CacheEntry& entry) {
    run("UPDATE entries SET headers = ?, requested = ?, received = ? WHERE name = ?",
        {entry.headers, entry.requested, entry.received, entry.name});
}

/// A reader keeps a file's bytes for as long as it has it open.
std::size_t Cache::remove_named(const util::Strings& names) {
    if (names.empty()) {
        return 0;
    }
    transact([&] {
        for (const auto& name : names) {
            run("DELETE FROM entries WHERE name = ?", {name});
        }
    });
    for (const auto& name : names) {
        fs::remove(files() / name);
    }
    return names.size();
}

void Cache::remove(const CacheEntry& entry) {
    remove_named({entry.name});
}

std::size_t Cache::remove_url(const std::string& url) {
    util::Strings names;
    for (const auto& entry : entries_for(url)) {
        names.push_back(entry.name);
    }
    return remove_named(names);
}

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
        found = CachedRepository{decode_record(*m_database, record, snapshot::read_repository),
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

void Cache::put(const snapshot::Repository& repository) {
    const auto key = repository.key();
    const auto folder = folder_of(key);
    for (const auto& changed : {folder / "objects/pack", folder / "objects", folder, repositories()}) {
        util::sync_path(changed); // Git has synced the packs, but not their names.
    }
    run("INSERT INTO repositories VALUES (?, ?, ?, ?) ON CONFLICT (key) DO UPDATE SET record = "
        "excluded.record, cost = excluded.cost",
        {key, util::compact_json(snapshot::to_json(repository)),
         static_cast<std::int64_t>(util::size_on_disk(folder)), moment()});
}

bool Cache::remove_repository(const std::string& key) {
    const auto unused = util::FileLock::try_acquire(lock_file(folder_of(key), "use"), Mode::exclusive);
    if (unused) {
        run("DELETE FROM repositories WHERE key = ?", {key});
        fs::remove_all(folder_of(key));
    }
    return unused.has_value();
}

void Cache::touch(const std::string& name_or_key) {
    const std::scoped_lock lock(m_uses_mutex);
    m_uses[name_or_key] = moment();
}

void Cache::save_uses() {
    std::unique_lock lock(m_uses_mutex);
    const auto uses = std::exchange(m_uses, {});
    lock.unlock();
    if (!uses.empty()) {
        transact([&] {
            for (const auto& [name, when] : uses) {
                run("UPDATE entries SET used = ? WHERE name = ?", {when, name});
                run("UPDATE repositories SET used = ? WHERE key = ?", {when, name});
            }
        });
    }
}

CacheUsage Cache::usage() {
    CacheUsage usage;
    outlasting([&] {
        run("SELECT entries, (SELECT count(*) FROM repositories), cost + (SELECT coalesce(sum(cost), 0) FROM "
            "repositories) FROM totals",
            {}, [&](const auto& row) {
                usage = {static_cast<std::uint64_t>(row.number(0)), static_cast<std::uint64_t>(row.number(1)),
                         static_cast<std::uint64_t>(row.number(2))};
            });
    });
    return usage;
}

std::uint64_t Cache::shrink_to(std::uint64_t bytes) {
    struct Candidate {
        std::string name;
        bool is_repository;
        std::uint64_t cost;
    };
    save_uses();
    auto used = usage().bytes;
    std::uint64_t oversized = 0;
    for (std::int64_t passed_over = 0; used > bytes;) {
        std::vector<Candidate> oldest;
        // A repository that is over the limit by itself goes first.
        run("SELECT name, 0, cost, used FROM entries UNION ALL SELECT key, 1, cost, used * (cost <= ?1) FROM "
            "repositories ORDER BY 4 LIMIT 500 OFFSET ?2",
            {static_cast<std::int64_t>(std::min<std::uint64_t>(bytes, INT64_MAX)), passed_over},
            [&](const auto& row) {
                oldest.push_back(
                    {row.text(0), row.number(1) != 0, static_cast<std::uint64_t>(row.number(2))});
            });
        if (oldest.empty()) {
            break;
        }
        util::Strings names;
        for (auto candidate = oldest.begin(); candidate != oldest.end() && used > bytes; ++candidate) {
            if (!candidate->is_repository) {
                names.push_back(candidate->name);
            } else if (!remove_repository(candidate->name)) {
                ++passed_over;
                if (candidate->cost <= bytes) {
                    continue;
                }
                oversized += candidate->cost; // No room that others gave up would be enough for it.
            }
            used -= std::min(used, candidate->cost);
        }
        remove_named(names);
    }
    return used + oversized;
}

void Cache::for_each_leftover(const std::function<void(const util::Path&)>& visit) {
    transact([&] {
        util::sync_path(root()); // Or a power cut could undo the last commit of a process that died.
        std::set<util::Path> named;
        run("SELECT name FROM entries", {}, [&](const auto& row) { named.insert(files() / row.text(0)); });
        for (const auto& key : repository_keys()) {
            named.insert(folder_of(key));
        }
        for (const auto& file : util::entries_of(files())) {
            if (!named.contains(file)) {
                visit(file);
            }
        }
        for (const auto& folder : util::entries_of(repositories())) {
            if (const auto unused = named.contains(folder) ? std::nullopt
                                                           : util::FileLock::try_acquire(
                                                                 lock_file(folder, "use"), Mode::exclusive)) {
                visit(folder);
            }
        }
    });
}

} // namespace mirror::store
