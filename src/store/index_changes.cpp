#include "description_sync.hpp"
#include "layout.hpp"
#include "mirror/store/formats.hpp"
#include "mirror/store/index.hpp"
#include "mirror/util/folder.hpp"
#include "rows.hpp"
#include "schema.hpp"

#include <fmt/core.h>

// The parts of Index that write, and so keep the snapshots' descriptions in step with it.

namespace mirror::store {
namespace {

/// With a new, empty index, gc would take the content for garbage.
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

} // namespace

Index::Index(const Layout& layout, util::OnWarning on_warning)
    : m_layout(layout), m_on_warning(std::move(on_warning)), m_database(existing_index(layout)) {
    prepare_index_schema(m_database, [&] { refuse_lost_index(layout); });
    if (layout.is_read_only()) {
        return;
    }
    try {
        if (DescriptionSync descriptions(layout, m_database); !descriptions.is_up_to_date()) {
            const auto lock = layout.lock_index();
            descriptions.catch_up_or_throw();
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
    m_layout.require_writable();
    const std::scoped_lock lock(m_mutex);
    const auto only_writer = m_layout.lock_index();
    require_readable();
    DescriptionSync descriptions(m_layout, m_database);
    const auto cannot_describe = descriptions.catch_up();
    descriptions.require_no_hidden_rows();
    const auto warn_on_error = [this](const std::function<void()>& work) {
        try {
            work();
        } catch (const util::Error& error) {
            warn_of_descriptions(error); // This must not hide the transaction's own outcome.
        }
    };
    DescriptionSync::Change made;
    try {
        Database::Transaction transaction(m_database, Database::Transaction::Intent::write);
        const auto before = slots_in(m_database);
        m_is_changing = true;
        const bool is_kept = change();
        m_is_changing = false;
        if (!is_kept) {
            return;
        }
        made = DescriptionSync::Change::between(before, slots_in(m_database));
        if (cannot_describe && !made.added.empty()) {
            std::rethrow_exception(cannot_describe);
        }
        descriptions.stage(made);
        transaction.commit();
    } catch (const std::exception&) {
        m_is_changing = false;
        warn_on_error([&] { descriptions.catch_up_or_throw(); });
        throw;
    }
    warn_on_error([&] { descriptions.finish(made); });
}

void Index::put(const std::string& slot, const model::Snapshot& snapshot) {
    const std::scoped_lock lock(m_mutex);
    remove(slot);
    migrate_index(m_database);
    auto summary = model::summary_json(snapshot);
    if (!snapshot.bucket_key.empty()) {
        summary["bucket_key"] = snapshot.bucket_key;
    }
    m_database.run("INSERT INTO snapshots (slot, record) VALUES (?, ?)", {slot, util::compact_json(summary)});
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

void Index::remove_without_room(const util::Strings& slots) {
    const std::scoped_lock lock(m_mutex);
    const auto only_writer = m_layout.lock_index();
    DescriptionSync descriptions(m_layout, m_database);
    descriptions.catch_up();
    for (const auto& [id, slot] : slots_in(m_database)) {
        if (util::has(slots, slot)) {
            descriptions.mark_removed(id);
        }
    }
    descriptions.catch_up();
}

void Index::catch_up() {
    const std::scoped_lock lock(m_mutex);
    const auto only_writer = m_layout.lock_index();
    DescriptionSync(m_layout, m_database).catch_up();
}

void Index::require_readable() {
    const std::scoped_lock lock(m_mutex);
    if (!m_is_known_readable) {
        m_database.require_intact(Database::IntegrityCheck::quick);
        m_is_known_readable = true;
    }
}

void Index::require_readable_if_small() {
    constexpr std::uintmax_t k_largest = 64UL << 20U;
    if (fs::file_size(m_layout.index()) <= k_largest) {
        require_readable();
    }
}

std::vector<Index::BadDescription> Index::verify() {
    const std::scoped_lock lock(m_mutex);
    const auto no_writer = m_layout.lock_index();
    DescriptionSync descriptions(m_layout, m_database);
    if (!m_layout.is_read_only()) {
        descriptions.catch_up(); // A description that it fails to write is reported below.
    }
    const Database::Transaction consistent(m_database, Database::Transaction::Intent::read);
    m_database.require_intact(Database::IntegrityCheck::full);
    require_matching_format(m_database, "files", k_index_format);
    m_is_known_readable = true;

    std::vector<BadDescription> bad_descriptions;
    for (const auto& [id, slot] : slots_in(m_database)) {
        const auto description = descriptions.description_of(id);
        if (m_layout.is_read_only() && !fs::exists(m_layout.descriptions())) {
            break; // An older store has none, and cannot gain them.
        }
        std::string checksum;
        try {
            checksum = read_description(description);
        } catch (const util::Error& error) {
            bad_descriptions.push_back({slot, description.path(), error.what()});
        }
        // SQLite has no checksums, so corruption inside a row shows only here.
        if (!checksum.empty() && checksum != checksum_of_rows(m_database, id)) {
            m_database.throw_damaged(
                fmt::format("its rows of {} differ from that snapshot's description", slot));
        }
    }
    return bad_descriptions;
}

void Index::describe(const std::string& slot) {
    const std::scoped_lock lock(m_mutex);
    const auto only_writer = m_layout.lock_index();
    DescriptionSync descriptions(m_layout, m_database);
    descriptions.catch_up_or_throw();
    const Database::Transaction consistent(m_database, Database::Transaction::Intent::read);
    for (const auto& held : slots_in(m_database)) {
        if (held.second == slot) {
            write_description(m_layout, m_database, descriptions.description_of(held.first));
        }
    }
    util::sync_path(m_layout.descriptions());
}

} // namespace mirror::store
