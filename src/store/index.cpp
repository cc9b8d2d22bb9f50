#include "mirror/store/index.hpp"

#include "catalog.hpp"
#include "mirror/address/file_key.hpp"
#include "mirror/address/secrets.hpp"
#include "mirror/snapshot/json.hpp"
#include "mirror/util/error.hpp"
#include "mirror/util/folder.hpp"
#include "mirror/util/spelling.hpp"
#include "rows.hpp"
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

/// Under a new index, the content would pass for garbage.
void refuse_lost_index(const Layout& layout) {
    if (layout.has_content()) {
        throw DamagedDatabase(layout.root().string() +
                                  " has no index.db, or an empty one, yet it holds content",
                              ", or restore its index.db");
    }
}

util::Path existing_index(const Layout& layout) {
    if (!std::filesystem::exists(layout.index())) {
        refuse_lost_index(layout);
    }
    return layout.index();
}

/// For what the next process to open the store does again if it fails.
void try_now(const std::function<void()>& chore) {
    try {
        chore();
    } catch (const std::exception&) {
        return;
    }
}

template <typename T>
std::vector<Held<T>> select(Database& database, const char* sql, std::string_view value, ReadRecord<T> read) {
    std::vector<Held<T>> rows;
    database.run(sql, {value}, [&](const auto& row) {
        rows.push_back({row.text(0), row.number(1), decode_record(database, row.text(2), read)});
    });
    return rows;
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

bool covers(const Scope& scope, const std::string& slot) {
    return scope.empty() ? !is_unpacked(slot) : util::has(scope, slot);
}

Index::Index(const Layout& layout) : m_layout(layout), m_database(existing_index(layout)) {
    prepare_schema(m_database, [&] { refuse_lost_index(layout); });
    try {
        if (Catalog catalog(layout, m_database); !catalog.is_in_step()) {
            const auto lock = layout.lock_index();
            catalog.catch_up();
        }
    } catch (const DamagedDatabase&) {
        throw;
    } catch (const std::exception&) {
        return; // A store that cannot be written can still be read, and `verify` tells what it lacks.
    }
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
        found = decode_record(m_database, row.text(1), snapshot::read_snapshot);
    });
    if (!found) {
        return found;
    }
    m_database.run("SELECT record FROM files WHERE snapshot = ? ORDER BY id", {id}, [&](const auto& row) {
        found->files.push_back(decode_record(m_database, row.text(0), snapshot::read_file));
    });
    m_database.run(
        "SELECT record FROM repositories WHERE snapshot = ? ORDER BY id", {id}, [&](const auto& row) {
            found->repositories.push_back(decode_record(m_database, row.text(0), snapshot::read_repository));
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
    return util::Error(
        fmt::format("the store has no snapshot named \"{}\"{}", name, util::did_you_mean(name, names)),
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
    const auto only_writer = m_layout.lock_index();
    require_readable();
    Catalog catalog(m_layout, m_database);
    const auto cannot_describe = catalog.catch_up();
    Catalog::Change made;
    try {
        Database::Transaction transaction(m_database, Database::Transaction::Intent::write);
        const auto before = slots_in(m_database);
        m_is_changing = true;
        const bool is_kept = change();
        m_is_changing = false;
        if (!is_kept) {
            return;
        }
        made = Catalog::Change::between(before, slots_in(m_database));
        if (cannot_describe && !made.added.empty()) {
            std::rethrow_exception(cannot_describe);
        }
        catalog.stage(made);
        transaction.commit();
    } catch (const std::exception&) {
        m_is_changing = false;
        try_now([&] { catalog.catch_up(); });
        throw;
    }
    try_now([&] { catalog.settle(made); });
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
        insert_row(m_database, id, file, util::compact_json(to_json(file)));
    }
    for (const auto& repository : snapshot.repositories) {
        insert_row(m_database, id, repository, util::compact_json(to_json(repository)));
    }
}

void Index::remove(const std::string& slot) {
    const std::scoped_lock lock(m_mutex);
    const auto change = [&] {
        m_database.run("DELETE FROM snapshots WHERE slot = ?", {slot});
        return true;
    };
    if (m_is_changing) {
        change();
    } else {
        transact(change);
    }
}

void Index::require_readable() {
    const std::scoped_lock lock(m_mutex);
    if (!m_is_known_readable) {
        m_database.require_intact(Database::Scrutiny::pages);
        m_is_known_readable = true;
    }
}

std::vector<Index::Undescribed> Index::verify() {
    const std::scoped_lock lock(m_mutex);
    const auto no_writer = m_layout.lock_index();
    Catalog catalog(m_layout, m_database);
    catalog.catch_up(); // What it cannot write is found missing below.
    const Database::Transaction consistent(m_database, Database::Transaction::Intent::read);
    m_database.require_intact(Database::Scrutiny::everything);
    m_is_known_readable = true;

    std::vector<Undescribed> undescribed;
    for (const auto& [id, slot] : slots_in(m_database)) {
        const auto description = catalog.description_of(id);
        std::string checksum;
        try {
            checksum = read_description(description);
        } catch (const util::Error& error) {
            undescribed.push_back({slot, description.path(), error.what()});
        }
        // SQLite has no checksums, so rot inside a row shows only here.
        if (!checksum.empty() && checksum != checksum_of_rows(m_database, id)) {
            m_database.throw_damaged(
                fmt::format("its rows of {} differ from that snapshot's description", slot));
        }
    }
    return undescribed;
}

void Index::describe(const std::string& slot) {
    const std::scoped_lock lock(m_mutex);
    const auto only_writer = m_layout.lock_index();
    Catalog catalog(m_layout, m_database);
    if (const auto cannot_describe = catalog.catch_up()) {
        std::rethrow_exception(cannot_describe);
    }
    const Database::Transaction consistent(m_database, Database::Transaction::Intent::read);
    for (const auto& held : slots_in(m_database)) {
        if (held.second == slot) {
            write_description(m_layout, m_database, catalog.description_of(held.first));
        }
    }
    util::sync_path(m_layout.descriptions());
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
