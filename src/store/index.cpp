#include "mirror/store/index.hpp"

#include "mirror/address/file_key.hpp"
#include "mirror/address/repository_url.hpp"
#include "mirror/address/secrets.hpp"
#include "mirror/snapshot/json.hpp"
#include "mirror/util/error.hpp"
#include "schema.hpp"

#include <fmt/core.h>

namespace mirror::store {
namespace {

// No snapshot's name has a colon.
constexpr std::string_view k_unpacked_prefix = "bundle:";

constexpr const char* k_files_by_key = R"(
    SELECT slot, files.id, files.record FROM file_keys
    JOIN files ON files.id = file JOIN snapshots ON snapshots.id = snapshot WHERE key = ? ORDER BY files.id)";
constexpr const char* k_files_by_project = R"(
    SELECT slot, files.id, files.record FROM files
    JOIN snapshots ON snapshots.id = snapshot WHERE project = ? ORDER BY files.id)";
constexpr const char* k_repositories_by_key = R"(
    SELECT slot, repositories.id, repositories.record FROM repository_keys
    JOIN repositories ON repositories.id = repository JOIN snapshots ON snapshots.id = snapshot
    WHERE key = ? ORDER BY repositories.id)";

template <typename T>
using Read = T (*)(const util::JsonFields&);

template <typename T>
T decode(const std::string& record, Read<T> read) {
    try {
        const auto object = util::parse_json_object(record);
        return read(util::JsonFields(object));
    } catch (const util::Error& error) {
        throw error.about("the store's index is damaged", "Import your bundles into a new store.");
    }
}

template <typename T>
std::vector<Held<T>> select(Database& database, const char* sql, std::string_view value, Read<T> read) {
    std::vector<Held<T>> rows;
    database.run(sql, {value}, [&](const auto& row) {
        rows.push_back({row.text(0), row.number(1), decode(row.text(2), read)});
    });
    return rows;
}

bool covers(const Scope& scope, const std::string& slot) {
    return scope.empty() ? !is_unpacked(slot) : util::has(scope, slot);
}

template <typename T>
std::vector<Held<T>> within(const Scope& scope, std::vector<Held<T>> rows) {
    std::erase_if(rows, [&](const auto& row) { return !covers(scope, row.slot); });
    // Unpacked bundles rank as they were named, not as they happened to be unpacked.
    const auto rank = [&](const auto& row) {
        return is_unpacked(row.slot) ? std::find(scope.begin(), scope.end(), row.slot) - scope.begin() : -1;
    };
    std::stable_sort(rows.begin(), rows.end(),
                     [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
    return rows;
}

template <typename T>
std::vector<T> items_of(std::vector<Held<T>> rows) {
    std::vector<T> items;
    items.reserve(rows.size());
    for (auto& row : rows) {
        items.push_back(std::move(row.item));
    }
    return items;
}

} // namespace

std::string unpacked_slot(const std::string& index_digest) {
    return std::string(k_unpacked_prefix) + index_digest;
}

bool is_unpacked(std::string_view slot) {
    return slot.starts_with(k_unpacked_prefix);
}

Index::Index(const util::Path& file) : m_database(file) {
    prepare_schema(m_database, file);
}

util::Strings Index::slots() {
    const std::scoped_lock lock(m_mutex);
    util::Strings slots;
    m_database.run("SELECT slot FROM snapshots ORDER BY id", {},
                   [&](const auto& row) { slots.push_back(row.text(0)); });
    return slots;
}

std::optional<snapshot::Snapshot> Index::find(const std::string& slot) {
    const std::scoped_lock lock(m_mutex);
    const Database::Transaction consistent(m_database, Database::Transaction::Intent::read);
    std::optional<snapshot::Snapshot> found;
    std::int64_t id = 0;
    m_database.run("SELECT id, record FROM snapshots WHERE slot = ?", {slot}, [&](const auto& row) {
        id = row.number(0);
        found = decode(row.text(1), snapshot::read_snapshot);
    });
    m_database.run("SELECT record FROM files WHERE snapshot = ? ORDER BY id", {id}, [&](const auto& row) {
        found->files.push_back(decode(row.text(0), snapshot::read_file));
    });
    m_database.run("SELECT record FROM repositories WHERE snapshot = ? ORDER BY id", {id},
                   [&](const auto& row) {
                       found->repositories.push_back(decode(row.text(0), snapshot::read_repository));
                   });
    return found;
}

snapshot::Snapshot Index::get(const std::string& name) {
    if (auto found = find(name)) {
        return std::move(*found);
    }
    throw no_such_snapshot(name);
}

void Index::require(const std::string& name) {
    if (!util::has(slots(), name)) {
        throw no_such_snapshot(name);
    }
}

bool Index::has_repositories(const Scope& scope) {
    const std::scoped_lock lock(m_mutex);
    bool found = false;
    m_database.run("SELECT slot FROM snapshots WHERE id IN (SELECT snapshot FROM repositories)", {},
                   [&](const auto& row) { found |= covers(scope, row.text(0)); });
    return found;
}

util::Error Index::no_such_snapshot(const std::string& name) {
    auto names = slots();
    std::erase_if(names, is_unpacked);
    return util::Error(fmt::format("the store has no snapshot named \"{}\"", name),
                       names.empty() ? "The store is empty; fill it with `mirror import` or `mirror pack`."
                                     : fmt::format("It has: {}.", util::join(names, ", ")));
}

std::vector<Held<snapshot::File>> Index::files_like(const util::Url& url, const Scope& scope) {
    const std::scoped_lock lock(m_mutex);
    return within(scope, select(m_database, k_files_by_key, address::file_key(url), snapshot::read_file));
}

std::vector<Held<snapshot::File>> Index::files_of_project(const std::string& project, const Scope& scope) {
    const std::scoped_lock lock(m_mutex);
    return within(scope, select(m_database, k_files_by_project, project, snapshot::read_file));
}

std::vector<Held<snapshot::Repository>> Index::repositories(const std::string& key, const Scope& scope) {
    const std::scoped_lock lock(m_mutex);
    return within(scope, select(m_database, k_repositories_by_key, key, snapshot::read_repository));
}

std::vector<snapshot::File> Index::all_files_like(const util::Url& url) {
    const std::scoped_lock lock(m_mutex);
    return items_of(select(m_database, k_files_by_key, address::file_key(url), snapshot::read_file));
}

std::vector<snapshot::Repository> Index::all_repositories(const std::string& key) {
    const std::scoped_lock lock(m_mutex);
    return items_of(select(m_database, k_repositories_by_key, key, snapshot::read_repository));
}

void Index::transact(const std::function<bool()>& change) {
    const std::scoped_lock lock(m_mutex);
    Database::Transaction transaction(m_database, Database::Transaction::Intent::write);
    if (change()) {
        transaction.commit();
    }
}

void Index::put(const std::string& slot, const snapshot::Snapshot& snapshot) {
    const std::scoped_lock lock(m_mutex);
    remove(slot);
    if (snapshot.has_replays()) {
        allow_replays(m_database);
    }
    m_database.run("INSERT INTO snapshots (slot, record) VALUES (?, ?)",
                   {slot, util::compact_json(snapshot::summary_json(snapshot))});
    const auto id = m_database.last_inserted_id();

    for (const auto& file : snapshot.files) {
        m_database.run(
            "INSERT INTO files (snapshot, project, record) VALUES (?, ?, ?)",
            {id, file.python ? file.python->project : std::string(), util::compact_json(to_json(file))});
        const auto file_id = m_database.last_inserted_id();
        for (const auto& url : file.urls) {
            m_database.run("INSERT OR IGNORE INTO file_keys VALUES (?, ?)",
                           {address::file_key(util::Url::parse(url).value()), file_id});
        }
    }
    for (const auto& repository : snapshot.repositories) {
        m_database.run("INSERT INTO repositories (snapshot, record) VALUES (?, ?)",
                       {id, util::compact_json(to_json(repository))});
        const auto repository_id = m_database.last_inserted_id();
        for (const auto& url : repository.urls) {
            m_database.run("INSERT OR IGNORE INTO repository_keys VALUES (?, ?)",
                           {address::RepositoryUrl::parse(url).value().key(), repository_id});
        }
    }
}

void Index::remove(const std::string& slot) {
    const std::scoped_lock lock(m_mutex);
    m_database.run("DELETE FROM snapshots WHERE slot = ?", {slot});
}

util::Strings Index::integrity_problems() {
    const std::scoped_lock lock(m_mutex);
    util::Strings problems;
    m_database.run("PRAGMA integrity_check(10)", {},
                   [&](const auto& row) { problems.push_back(row.text(0)); });
    std::erase(problems, "ok");
    return problems;
}

const Held<snapshot::File>* choose_file(const std::vector<Held<snapshot::File>>& candidates,
                                        const util::Url& url, const HeaderOf& header_of) {
    const auto is_as_asked = [&](const auto& header) {
        return (header_of ? header_of(header.first) : "") == header.second;
    };
    const auto spelling = address::masked(url).str();
    const auto best_of = [&](const auto& is_eligible) {
        const Held<snapshot::File>* best = nullptr;
        std::pair best_rank(false, false);
        for (const auto& candidate : candidates) {
            const auto& file = candidate.item;
            const std::pair rank(util::has(file.urls, spelling),
                                 !file.replay || std::all_of(file.replay->request.begin(),
                                                             file.replay->request.end(), is_as_asked));
            if ((!url.is_https() || file.answers_https()) && (rank.first || file.is_content()) &&
                rank >= best_rank && is_eligible(candidate)) {
                best = &candidate;
                best_rank = rank;
            }
        }
        return best;
    };
    const auto* best = best_of([](const auto&) { return true; });
    if (best == nullptr || best->item.is_content()) {
        return best;
    }
    const auto* content =
        best_of([&](const auto& other) { return other.slot != best->slot && other.item.is_content(); });
    return content != nullptr ? content : best;
}

} // namespace mirror::store
