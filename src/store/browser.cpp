#include "mirror/store/browser.hpp"

#include "layout.hpp"
#include "rows.hpp"

#include <fmt/core.h>

namespace mirror::store {
namespace {

template <typename T>
void browse_table(Database& database, const char* table, ReadRecord<T> read,
                  const Browser::Selection& selection, const Browser::Visit<T>& visit) {
    const auto sql =
        fmt::format("SELECT id, record FROM {} WHERE snapshot = ? AND id > ? ORDER BY id LIMIT 500", table);
    for (auto after = selection.after;;) {
        std::vector<std::pair<std::int64_t, std::string>> batch;
        database.run(sql.c_str(), {selection.snapshot, after},
                     [&](const auto& row) { batch.emplace_back(row.number(0), row.text(1)); });
        if (batch.empty()) {
            return;
        }
        after = batch.back().first;
        for (const auto& [id, record] : batch) {
            if (selection.is_met_by(record) && !visit(id, decode_record(database, record, read))) {
                return;
            }
        }
    }
}

/// Returns false unless the selected snapshot is one of these.
template <typename T>
bool browse_mounted(const Index::Mounted& mounted, std::vector<T> model::Snapshot::*list,
                    const Browser::Selection& selection, const Browser::Visit<T>& visit) {
    const auto found = std::ranges::find(mounted, selection.snapshot, &MountedSnapshot::id);
    if (found == mounted.end()) {
        return false;
    }
    for (auto id = selection.snapshot; const auto& item : (*found)->snapshot().*list) {
        if (++id > selection.after &&
            (selection.words.empty() || selection.is_met_by(util::compact_json(to_json(item)))) &&
            !visit(id, item)) {
            break;
        }
    }
    return true;
}

} // namespace

Browser::Browser(Store& store, Scope scope)
    : m_database(store.layout.index()), m_scope(std::move(scope)), m_mounted(store.index.mounted(m_scope)) {}

bool Browser::Selection::is_met_by(std::string_view text) const {
    if (words.empty()) {
        return true;
    }
    auto lower = util::to_lower(text);
    if (util::contains(text, "%")) {
        lower += util::to_lower(util::percent_decode(text));
    }
    return std::ranges::all_of(words, [&](const auto& word) { return util::contains(lower, word); });
}

std::vector<Held<model::Snapshot>> Browser::summaries() {
    std::vector<Held<model::Snapshot>> found;
    m_database.run("SELECT slot, id, record FROM snapshots ORDER BY id", {}, [&](const auto& row) {
        if (covers(m_scope, row.text(0))) {
            found.push_back(
                {row.text(0), row.number(1), decode_record(m_database, row.text(2), model::read_snapshot)});
        }
    });
    for (const auto& mounted : m_mounted) {
        found.push_back({mounted->slot(), mounted->id(), mounted->snapshot().summary()});
    }
    return found;
}

void Browser::for_each(const Selection& selection, const Visit<model::File>& visit) {
    if (!browse_mounted(m_mounted, &model::Snapshot::files, selection, visit)) {
        browse_table(m_database, "files", model::read_file, selection, visit);
    }
}

void Browser::for_each(const Selection& selection, const Visit<model::Repository>& visit) {
    if (!browse_mounted(m_mounted, &model::Snapshot::repositories, selection, visit)) {
        browse_table(m_database, "repositories", model::read_repository, selection, visit);
    }
}

} // namespace mirror::store
