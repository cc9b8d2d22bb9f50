#include "description_sync.hpp"
#include "layout.hpp"
#include "mirror/store/blobs.hpp"
#include "mirror/store/index.hpp"
#include "mirror/store/repair.hpp"
#include "mirror/util/digest.hpp"
#include "mirror/util/folder.hpp"
#include "schema.hpp"

#include <fmt/core.h>

#include <set>
#include <thread>

namespace mirror::store {
namespace {

/// Returns false if `work` met damage. Rethrows local faults, which may pass and must not cost any data.
bool try_run(const std::function<void()>& work) {
    try {
        work();
    } catch (const DamagedDatabase&) {
        return false;
    } catch (const util::Error& error) {
        if (error.kind() == util::Error::Kind::local) {
            throw;
        }
        return false;
    }
    return true;
}

util::Path journal_of(util::Path database) {
    return database += "-journal";
}

/// Fills an empty database.
class Rebuilder {
public:
    Rebuilder(const Layout& layout, Database& fresh) : m_layout(layout), m_fresh(fresh) {
        scan_descriptions();
        try_run([this] { scan_old_index(); });
    }

    /// Returns the number of snapshots that it restored.
    std::size_t fill() {
        if (!fs::exists(m_layout.descriptions()) && !m_is_old_listed && m_layout.has_content()) {
            throw util::Error(
                fmt::format(
                    "cannot rebuild {}: it is unreadable, and was last used by a mirror that kept no {}",
                    m_layout.index().string(), m_layout.descriptions().string()),
                "Restore it from a backup, or import your bundles into a new store.");
        }
        prepare_index_schema(m_fresh, [] {});
        Database::Transaction transaction(m_fresh, Database::Transaction::Intent::write);
        // A running daemon knows rows by their ids, so the old ones must not come up again.
        const auto first_row =
            static_cast<std::int64_t>((util::parse_number(util::random_hex(3), 16).value_or(0) + 1) << 32U);
        m_fresh.run(
            "INSERT INTO sqlite_sequence VALUES ('snapshots', ?1), ('files', ?2), ('repositories', ?2)",
            {m_last_id, first_row});
        for (const auto& [id, source] : m_sources) {
            if (!restore(id, source)) {
                m_lost[id] = source.slot;
            }
        }
        try_run([this] {
            if (m_old) {
                for_each_miss(*m_old, [this](const model::Miss& miss) { write_miss(m_fresh, miss); });
            }
        });
        const auto count = slots_in(m_fresh).size();
        transaction.commit();
        return count;
    }

    /// Leaves an ID.damaged file for each lost snapshot, and deletes all other damaged descriptions.
    void clear_damaged_descriptions() const {
        for (const auto& [id, slot] : m_lost) {
            const auto path = Description{m_layout.descriptions(), id}.path();
            if (fs::exists(path)) {
                fs::rename(path, damaged_path(path));
            } else {
                m_layout.make_folder(m_layout.descriptions());
                util::write_file(damaged_path(path), fmt::format("slot {}\n", slot));
                m_layout.give_to_owner(damaged_path(path));
            }
        }
        for (const auto& path : m_damaged) {
            fs::remove(path);
        }
    }

private:
    struct Source {
        std::string slot;
        /// Unset if it is missing or damaged.
        std::optional<Description> description;
    };

    void scan_descriptions() {
        for (const auto& description : descriptions_in(m_layout.descriptions())) {
            m_last_id = std::max(m_last_id, description.id);
            if (description.state == Description::State::removing ||
                description.state == Description::State::removed) {
                m_removed.insert(description.id);
            } else if (description.state != Description::State::partial &&
                       !m_sources[description.id].description) {
                scan_description(description);
            }
        }
    }

    void scan_description(const Description& description) {
        auto& source = m_sources[description.id];
        const auto note_slot = [&](std::string_view kind, std::string_view record) {
            if (kind == "slot") {
                source.slot = record;
            }
        };
        if (try_run([&] { read_description(description, note_slot); })) {
            source.description = description;
            m_described.insert(source.slot);
        } else {
            m_damaged.push_back(description.path());
        }
        if (description.state == Description::State::committed) {
            m_last_committed_id = std::max(m_last_committed_id, description.id);
        }
    }

    void scan_old_index() {
        m_old.emplace(m_layout.index());
        Slots slots;
        // The table and its index on `slot` are on different pages, and either one lists every snapshot.
        for (const auto* sql :
             {"SELECT id, slot FROM snapshots NOT INDEXED", "SELECT id, slot FROM snapshots ORDER BY slot"}) {
            m_is_old_listed |= try_run([&] {
                m_old->run(sql, {}, [&](const auto& row) { slots.emplace(row.number(0), row.text(1)); });
            });
        }
        if (m_is_old_listed) {
            // Keep writers out of the old file, or their journal could be taken for the new file's.
            try_run([this] { m_no_writers.emplace(*m_old, Database::Transaction::Intent::write); });
        }
        bool is_outdated = false; // A restored backup may list snapshots that were removed since.
        try_run([&] { is_outdated = last_snapshot_id(*m_old) < m_last_committed_id; });
        for (const auto& [id, slot] : is_outdated ? Slots() : slots) {
            const bool is_valid = id > 0 && (util::is_plain_name(slot) || !is_named(slot));
            if (is_valid && !m_removed.contains(id) && !m_described.contains(slot) &&
                !m_sources[id].description) {
                m_sources[id].slot = slot;
                m_last_id = std::max(m_last_id, id);
            }
        }
    }

    bool restore(std::int64_t id, const Source& source) {
        if (source.description) {
            return copy(id, [&](const OnRecord& sink) { read_description(*source.description, sink); });
        }
        const auto from_old = [&](Search search) {
            return copy(id, [&](const OnRecord& sink) { read_rows(*m_old, id, sink, search); });
        };
        return m_old && (from_old(Search::by_key) || from_old(Search::whole_table));
    }

    /// Copies one snapshot whole, or not at all.
    bool copy(std::int64_t id, const std::function<void(const OnRecord&)>& read) {
        std::string slot;
        const auto insert = [&](std::string_view kind, std::string_view record) {
            if (kind == "slot") {
                slot = record;
            } else if (kind == "summary") {
                decode_record(m_fresh, record, model::read_snapshot);
                // A crash may leave both versions.
                m_fresh.run("DELETE FROM snapshots WHERE slot = ?", {slot});
                m_fresh.run("INSERT INTO snapshots VALUES (?, ?, ?)", {id, slot, record});
            } else if (kind == "file") {
                insert_row(m_fresh, id, decode_record(m_fresh, record, model::read_file), record);
            } else {
                insert_row(m_fresh, id, decode_record(m_fresh, record, model::read_repository), record);
            }
        };
        m_fresh.run("SAVEPOINT snapshot");
        const bool is_whole = try_run([&] { read(insert); });
        if (!is_whole) {
            m_fresh.run("ROLLBACK TO snapshot");
        }
        m_fresh.run("RELEASE snapshot");
        return is_whole;
    }

    const Layout& m_layout;
    Database& m_fresh;
    std::optional<Database> m_old;
    std::optional<Database::Transaction> m_no_writers;
    bool m_is_old_listed = false;
    /// By id, which is the order of import.
    std::map<std::int64_t, Source> m_sources;
    std::set<std::string> m_described;
    std::set<std::int64_t> m_removed;
    std::vector<util::Path> m_damaged;
    Slots m_lost;
    std::int64_t m_last_id = 0;
    std::int64_t m_last_committed_id = 0;
};

/// Returns where the old file went. Between the renames, every command refuses the store for its lost index.
util::Path swap_in(const Layout& layout, const util::Path& fresh) {
    util::Path kept;
    for (int number = 1; kept.empty() || fs::exists(kept); ++number) {
        kept = damaged_path(layout.index()) += fmt::format("-{}", number);
    }
    const bool had_index = fs::exists(layout.index());
    if (had_index) {
        fs::rename(layout.index(), kept);
    }
    if (fs::exists(journal_of(layout.index()))) { // SQLite would play it into the new file.
        fs::rename(journal_of(layout.index()), journal_of(kept));
    }
    util::sync_path(layout.root());
    layout.publish(fresh, layout.index());
    util::sync_path(layout.root());
    return had_index ? kept : util::Path();
}

} // namespace

Rebuilt rebuild_index(const Layout& layout) {
    const auto only_writer = layout.lock_index();
    const auto path = layout.index() += ".new";
    fs::remove(journal_of(path));
    fs::remove(path);
    util::File::create(path, 0600);
    try {
        Database fresh(path);
        Rebuilder rebuilder(layout, fresh);
        const auto snapshots = rebuilder.fill();
        rebuilder.clear_damaged_descriptions();
        // Snapshots that were copied from the old file get descriptions before that file is moved away.
        DescriptionSync descriptions(layout, fresh);
        descriptions.catch_up_or_throw();
        descriptions.clear_restored_markers();
        const auto kept = swap_in(layout, path);
        std::this_thread::sleep_for(Database::k_recheck_interval);
        return {snapshots, kept};
    } catch (const std::exception&) {
        std::error_code ignored;
        fs::remove(path, ignored);
        throw;
    }
}

} // namespace mirror::store
