#include "mirror/store/index.hpp"

#include "mirror/address/file_key.hpp"
#include "mirror/address/secrets.hpp"
#include "mirror/store/mounted.hpp"
#include "mirror/util/text.hpp"
#include "rows.hpp"
#include "schema.hpp"

#include <fmt/core.h>

#include <utility>

namespace mirror::store {
namespace {

// No snapshot's name has a colon.
constexpr std::string_view k_bundle_prefix = "bundle:";
constexpr std::string_view k_salvage_prefix = "salvage:";

using MountedKey = MountedSnapshot::Key;
using KeyMatch = MountedSnapshot::Match;

/// False if the file was recorded for a request with other header values.
bool suits_request(const model::File& file, const HeaderOf& header_of) {
    return std::ranges::all_of(file.request_headers, [&](const auto& header) {
        return (header_of ? header_of(header.first) : "") == header.second;
    });
}

constexpr const char* k_files_by_key = R"(
    SELECT slot, files.id, files.record FROM file_keys
    JOIN files ON files.id = file JOIN snapshots ON snapshots.id = snapshot WHERE key = ?)";
constexpr const char* k_files_by_package = R"(
SELECT slot, files.id, files.record FROM {} AS files JOIN snapshots ON snapshots.id = snapshot
WHERE package_key = ? ORDER BY files.id)";
// Every key that starts with a prefix sorts before the prefix and DEL.
constexpr const char* k_files_by_prefix = R"(
    SELECT slot, files.id, files.record FROM files JOIN snapshots ON snapshots.id = snapshot
    WHERE files.id IN (SELECT file FROM file_keys WHERE key >= ?1 AND key < ?1 || char(127)) ORDER BY files.id)";
constexpr const char* k_packages_by_prefix = R"(
    SELECT slot, files.id, files.record FROM {} AS files JOIN snapshots ON snapshots.id = snapshot
    WHERE package_key >= ?1 AND package_key < ?1 || char(127) ORDER BY files.id)";
constexpr const char* k_repositories_by_key = R"(
    SELECT slot, repositories.id, repositories.record FROM repository_keys
    JOIN repositories ON repositories.id = repository JOIN snapshots ON snapshots.id = snapshot
    WHERE key = ? ORDER BY repositories.id)";

template <typename T>
std::vector<Held<T>> select(Database& database, const char* sql, std::string_view value, ReadRecord<T> read) {
    std::vector<Held<T>> rows;
    database.run(sql, {value}, [&](const auto& row) {
        rows.push_back({row.text(0), row.number(1), decode_record(database, row.text(2), read)});
    });
    return rows;
}

std::vector<Held<model::File>> select_files(Database& database, const char* sql,
                                            const Index::Mounted& mounted, MountedKey kind,
                                            const std::string& key, KeyMatch match) {
    auto rows = select(database, sql, key, model::read_file);
    for (const auto& snapshot : mounted) {
        snapshot->find_files(kind, key, match, rows);
    }
    return rows;
}

std::vector<Held<model::File>> select_files(Database& database, const Index::Mounted& mounted,
                                            const util::Url& url) {
    std::vector<Held<model::File>> rows;
    for (const auto& key : address::lookup_keys(url)) {
        util::append(rows,
                     select_files(database, k_files_by_key, mounted, MountedKey::url, key, KeyMatch::whole));
    }
    std::ranges::stable_sort(rows, {}, &Held<model::File>::id);
    return rows;
}

template <typename T>
std::vector<Held<T>> within(const Scope& scope, std::vector<Held<T>> rows) {
    std::erase_if(rows, [&](const auto& row) { return !covers(scope, row.slot); });
    return rows;
}

template <typename T>
std::vector<T> items_of(std::vector<Held<T>> rows) {
    std::vector<T> items;
    std::ranges::transform(rows, std::back_inserter(items), [](auto& row) { return std::move(row.item); });
    return items;
}

} // namespace

bool is_named(std::string_view slot) {
    return !is_bundle_slot(slot) && !is_salvage_slot(slot);
}

std::string mounted_slot(const std::string& index_digest) {
    return fmt::format("{}mounted:{}", k_bundle_prefix, index_digest);
}

bool is_bundle_slot(std::string_view slot) {
    return slot.starts_with(k_bundle_prefix);
}

std::string salvage_slot(const std::string& name) {
    return std::string(k_salvage_prefix) + name;
}

bool is_salvage_slot(std::string_view slot) {
    return slot.starts_with(k_salvage_prefix);
}

bool covers(const Scope& scope, const std::string& slot) {
    return scope.empty() ? is_named(slot) : util::has(scope, slot);
}

std::vector<git::Contents> contents_of(const std::vector<Held<model::Repository>>& rows) {
    std::vector<git::Contents> parts;
    parts.reserve(rows.size());
    for (const auto& row : rows) {
        parts.push_back(row.item.contents);
    }
    return parts;
}

namespace {

/// A key leaves out the scheme, but a site's ftp and web trees need not be the same.
bool is_in_tree_of(const model::File& file, const util::Url& url) {
    return std::ranges::any_of(file.urls, [&](const std::string& text) {
        const auto own = util::Url::parse(text).value();
        return own.is_ftp() == url.is_ftp() &&
               address::file_key(address::masked(own)) == address::file_key(address::masked(url));
    });
}

} // namespace

const Held<model::File>* choose_file(const std::vector<Held<model::File>>& candidates, const util::Url& url,
                                     const HeaderOf& header_of) {
    const util::Strings spellings = {address::masked(url).str(), address::partly_masked(url).str()};
    const auto best_of = [&](const auto& is_eligible) {
        const Held<model::File>* best = nullptr;
        std::pair best_rank(false, false);
        for (const auto& candidate : candidates) {
            const auto& file = candidate.item;
            const bool has_exact_url = std::ranges::find_first_of(file.urls, spellings) != file.urls.end();
            const bool may_answer = (!url.is_https() || file.answers_https()) &&
                                    (has_exact_url || (file.is_content() && is_in_tree_of(file, url)));
            const std::pair rank(has_exact_url, suits_request(file, header_of));
            if (may_answer && rank >= best_rank && is_eligible(candidate)) {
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

void Index::mount(const Mounted& snapshots) {
    for (const auto& snapshot : snapshots) {
        m_mounted.add(snapshot);
    }
}

Index::Mounted Index::mounted(const Scope& scope) {
    Mounted found;
    // During a reload, one slot may be mounted twice.
    for (auto& snapshot : m_mounted.items()) {
        if (covers(scope, snapshot->slot()) &&
            std::ranges::find(found, snapshot->slot(), &MountedSnapshot::slot) == found.end()) {
            found.insert(found.begin(), std::move(snapshot));
        }
    }
    return found;
}

std::shared_ptr<const model::Snapshot> Index::mounted_at(const std::string& slot) {
    const auto found = mounted({slot});
    return found.empty() ? nullptr : std::shared_ptr<const model::Snapshot>(found[0], &found[0]->snapshot());
}

util::Strings Index::slots() {
    const std::scoped_lock lock(m_mutex);
    util::Strings slots;
    m_database.run("SELECT slot FROM snapshots ORDER BY id", {},
                   [&](const auto& row) { slots.push_back(row.text(0)); });
    return slots;
}

std::optional<model::Snapshot> Index::find(const std::string& slot) {
    const std::scoped_lock lock(m_mutex);
    if (const auto snapshot = mounted_at(slot)) {
        return *snapshot;
    }
    const Database::Transaction consistent(m_database, Database::Transaction::Intent::read);
    std::optional<model::Snapshot> found;
    std::int64_t id = 0;
    m_database.run("SELECT id, record FROM snapshots WHERE slot = ?", {slot}, [&](const auto& row) {
        id = row.number(0);
        found = decode_record(m_database, row.text(1), model::read_snapshot);
    });
    if (!found) {
        return found;
    }
    m_database.run("SELECT record FROM files WHERE snapshot = ? ORDER BY id", {id}, [&](const auto& row) {
        found->files.push_back(decode_record(m_database, row.text(0), model::read_file));
    });
    m_database.run(
        "SELECT record FROM repositories WHERE snapshot = ? ORDER BY id", {id}, [&](const auto& row) {
            found->repositories.push_back(decode_record(m_database, row.text(0), model::read_repository));
        });
    return found;
}

model::Snapshot Index::get(const std::string& name) {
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

std::string Index::time_of(const std::string& slot) {
    const std::scoped_lock lock(m_mutex);
    if (const auto snapshot = mounted_at(slot)) {
        return snapshot->created;
    }
    std::string time;
    m_database.run("SELECT record FROM snapshots WHERE slot = ?", {slot}, [&](const auto& row) {
        time = decode_record(m_database, row.text(0), model::read_snapshot).created;
    });
    return time;
}

bool Index::has_any(const Scope& scope, const std::string& sql,
                    const std::function<bool(const model::Snapshot&)>& test) {
    const std::scoped_lock lock(m_mutex);
    bool found =
        std::ranges::any_of(mounted(scope), [&](const auto& each) { return test(each->snapshot()); });
    for (const auto& [id, slot] : slots_in(m_database)) {
        if (!found && covers(scope, slot)) {
            m_database.run(sql.c_str(), {id}, [&](const auto&) { found = true; });
        }
    }
    return found;
}

bool Index::has_file_over(std::uint64_t size, const Scope& scope) {
    const auto is_over = [&](const model::File& file) { return file.size > size; };
    return has_any(scope,
                   fmt::format("SELECT 1 FROM files WHERE snapshot = ? AND CAST(substr(record, instr(record, "
                               "'\"size\":') + 7, 20) AS INTEGER) > {} LIMIT 1",
                               size),
                   [&](const auto& snapshot) { return std::ranges::any_of(snapshot.files, is_over); });
}

bool Index::has_repositories(const Scope& scope) {
    return has_any(scope, "SELECT 1 FROM repositories WHERE snapshot = ? LIMIT 1",
                   [](const auto& snapshot) { return !snapshot.repositories.empty(); });
}

bool Index::has_ftp_files(const Scope& scope) {
    return has_any(
        scope, "SELECT 1 FROM files WHERE snapshot = ? AND instr(record, '\"ftp://') LIMIT 1",
        [](const auto& snapshot) { return std::ranges::any_of(snapshot.files, &model::File::has_ftp_url); });
}

util::Error Index::no_such_snapshot(const std::string& name) {
    auto names = slots();
    std::erase_if(names, std::not_fn(is_named));
    return util::Error(
        fmt::format("the store has no snapshot named \"{}\"{}", name, util::did_you_mean(name, names)),
        names.empty() ? "The store is empty; fill it with `mirror import` or `mirror pack`."
                      : fmt::format("It has: {}.", util::join(names, ", ")));
}

std::vector<Held<model::File>> Index::files_like(const util::Url& url, const Scope& scope) {
    const std::scoped_lock lock(m_mutex);
    return within(scope, select_files(m_database, mounted(scope), url));
}

bool Index::surely_lacks(const util::Url& url, const Scope& scope) {
    const auto snapshots = mounted(scope);
    std::vector<Held<model::File>> rows;
    return std::ranges::all_of(address::lookup_keys(url), [&](const std::string& key) {
        for (const auto& snapshot : snapshots) {
            snapshot->find_files(MountedKey::url, key, KeyMatch::whole, rows);
        }
        return rows.empty() && m_filter.lacks(key, version());
    });
}

void Index::refresh_filter() {
    m_filter.refresh([this] { return version(); },
                     [this](const std::string& last) {
                         const std::scoped_lock lock(m_mutex);
                         util::Strings keys;
                         m_database.run("SELECT key FROM file_keys WHERE key > ? ORDER BY key LIMIT 2000",
                                        {last}, [&](const auto& row) { keys.push_back(row.text(0)); });
                         return keys;
                     });
}

std::vector<Held<model::File>> Index::files_of_package(const std::string& key, const Scope& scope) {
    const std::scoped_lock lock(m_mutex);
    const auto sql = fmt::format(k_files_by_package, files_table(m_database));
    return within(scope, select_files(m_database, sql.c_str(), mounted(scope), MountedKey::package, key,
                                      KeyMatch::whole));
}

std::vector<Held<model::File>> Index::files_under(const std::string& prefix, const Scope& scope) {
    const std::scoped_lock lock(m_mutex);
    return within(scope, select_files(m_database, k_files_by_prefix, mounted(scope), MountedKey::url, prefix,
                                      KeyMatch::prefix));
}

std::vector<Held<model::File>> Index::packages_under(const std::string& prefix, const Scope& scope) {
    const std::scoped_lock lock(m_mutex);
    const auto sql = fmt::format(k_packages_by_prefix, files_table(m_database));
    return within(scope, select_files(m_database, sql.c_str(), mounted(scope), MountedKey::package, prefix,
                                      KeyMatch::prefix));
}

std::vector<Held<model::Repository>> Index::repositories(const std::string& key, const Scope& scope) {
    const std::scoped_lock lock(m_mutex);
    auto rows = select(m_database, k_repositories_by_key, key, model::read_repository);
    for (const auto& snapshot : mounted(scope)) {
        snapshot->find_repositories(key, rows);
    }
    return within(scope, std::move(rows));
}

std::vector<model::File> Index::all_files_like(const util::Url& url) {
    const std::scoped_lock lock(m_mutex);
    return items_of(select_files(m_database, {}, url));
}

std::vector<model::Repository> Index::all_repositories(const std::string& key) {
    const std::scoped_lock lock(m_mutex);
    return items_of(select(m_database, k_repositories_by_key, key, model::read_repository));
}

} // namespace mirror::store
