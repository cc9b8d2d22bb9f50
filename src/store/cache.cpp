#include "mirror/store/cache.hpp"

#include "mirror/util/digest.hpp"
#include "mirror/util/folder.hpp"
#include "schema.hpp"

#include <fmt/core.h>

#include <fcntl.h>

namespace mirror::store {
namespace {

/// A file takes whole blocks, and its row takes room too.
std::int64_t cost_of(const CacheEntry& entry) {
    constexpr std::uint64_t k_block = 4096;
    return static_cast<std::int64_t>(((entry.size + entry.headers.size()) / k_block + 1) * k_block);
}

constexpr const char* k_entry_columns =
    "url, variant, status, reason, headers, requested, received, redirected, secure, sha256, size, "
    "project, filename, requires_python, name";

CacheEntry read_entry(const Database::Row& row) {
    const pypi::Distribution python = {row.text(11), row.text(12), row.text(13)};
    return {.url = row.text(0),
            .variant = row.text(1),
            .status = static_cast<int>(row.number(2)),
            .reason = row.text(3),
            .headers = row.text(4),
            .requested = row.number(5),
            .received = row.number(6),
            .is_redirected = row.number(7) != 0,
            .is_secure = row.number(8) != 0,
            .sha256 = row.text(9),
            .size = static_cast<std::uint64_t>(row.number(10)),
            .python = python.project.empty() ? std::nullopt : std::optional(python),
            .name = row.text(14)};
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
        run(fmt::format("SELECT {} FROM entries WHERE {} ORDER BY received DESC, rowid DESC", k_entry_columns,
                        condition),
            values, [&](const auto& row) { entries.push_back(read_entry(row)); });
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
                 python.requires_python, cost_of(entry), use_time()});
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

} // namespace mirror::store
