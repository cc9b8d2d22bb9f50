#include "catalog.hpp"
#include "layout.hpp"
#include "migrations.hpp"
#include "mirror/store/formats.hpp"
#include "mirror/store/index.hpp"
#include "mirror/util/folder.hpp"
#include "rows.hpp"
#include "schema.hpp"

#include <fmt/core.h>

// The parts of Index that write, and so keep the snapshots' descriptions in step with it.

namespace mirror::store {
namespace {

/// Under a new index, the content would pass for garbage.
void refuse_lost_index(const Layout& layout) {
    if (layout.has_content()) {
        throw DamagedDatabase(layout.root().string() +
                                  " has no index.db, or an empty one, yet it holds content",
                              ", or restore its index.db");
    }
}

util::Path existing_index(const Layout& layout) {
    if (!fs::exists(layout.index())) {
        refuse_lost_index(layout);
    }
    return layout.index();
}

void throw_if_set(const std::exception_ptr& failure) {
    if (failure) {
        std::rethrow_exception(failure);
    }
}

} // namespace

Index::Index(const Layout& layout, util::OnWarning on_warning)
    : m_layout(layout), m_on_warning(std::move(on_warning)), m_database(existing_index(layout)) {
    prepare_schema(m_database, [&] { refuse_lost_index(layout); });
    try {
        if (Catalog catalog(layout, m_database); !catalog.is_in_step()) {
            const auto lock = layout.lock_index();
            throw_if_set(catalog.catch_up());
        }
    } catch (const DamagedDatabase&) {
        throw;
    } catch (const util::Error& error) {
        warn_of_descriptions(error); // A store that cannot be written can still be read.
    }
    migrate_if_possible(m_database, k_index_format, migrate_index, m_on_warning);
}

void Index::warn_of_descriptions(const util::Error& error) const {
    m_on_warning(error.about("the snapshots' descriptions are left for the next command to update"));
}

void Index::transact(const std::function<bool()>& change) {
    const std::scoped_lock lock(m_mutex);
    const auto only_writer = m_layout.lock_index();
    require_readable();
    Catalog catalog(m_layout, m_database);
    const auto cannot_describe = catalog.catch_up();
    const auto tidy_up = [this](const std::function<void()>& chore) {
        try {
            chore();
        } catch (const util::Error& error) {
            warn_of_descriptions(error); // The index has decided by now, and this must not hide how.
        }
    };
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
        tidy_up([&] { throw_if_set(catalog.catch_up()); });
        throw;
    }
    tidy_up([&] { catalog.settle(made); });
}

void Index::put(const std::string& slot, const model::Snapshot& snapshot) {
    const std::scoped_lock lock(m_mutex);
    remove(slot);
    migrate_index(m_database);
    m_database.run("INSERT INTO snapshots (slot, record) VALUES (?, ?)",
                   {slot, util::compact_json(model::summary_json(snapshot))});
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

void Index::require_readable_if_small() {
    constexpr std::uintmax_t k_largest = 64UL << 20U;
    if (fs::file_size(m_layout.index()) <= k_largest) {
        require_readable();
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
    throw_if_set(catalog.catch_up());
    const Database::Transaction consistent(m_database, Database::Transaction::Intent::read);
    for (const auto& held : slots_in(m_database)) {
        if (held.second == slot) {
            write_description(m_layout, m_database, catalog.description_of(held.first));
        }
    }
    util::sync_path(m_layout.descriptions());
}

} // namespace mirror::store
