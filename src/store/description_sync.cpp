#include "description_sync.hpp"

#include "mirror/store/index.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace mirror::store {
namespace {

using State = Description::State;

/// True if that description is not needed: it is of an unpacked bundle, or a later snapshot has its slot.
bool is_obsolete(const std::string& slot, std::int64_t id, const Slots& slots) {
    return is_bundle_slot(slot) || std::any_of(slots.upper_bound(id), slots.end(),
                                               [&](const auto& held) { return held.second == slot; });
}

} // namespace

bool DescriptionSync::is_up_to_date() {
    const auto slots = slots_in(m_database);
    const auto found = descriptions_in(m_layout.descriptions());
    return fs::exists(m_layout.descriptions()) && found.size() == slots.size() &&
           std::ranges::all_of(found, [&](const Description& description) {
               return description.state == State::committed && slots.contains(description.id);
           });
}

std::exception_ptr DescriptionSync::catch_up() {
    finish_removals();
    const Database::Transaction consistent(m_database, Database::Transaction::Intent::read);
    if (is_up_to_date()) {
        return nullptr;
    }
    m_database.require_intact(Database::IntegrityCheck::full);
    const auto slots = slots_in(m_database);
    util::sync_path(m_layout.root()); // Or a power cut could undo the last commit of a process that died.
    drop_outdated(slots);
    try {
        describe_missing(slots);
    } catch (const DamagedDatabase&) {
        throw;
    } catch (const std::exception&) {
        return std::current_exception();
    }
    return nullptr;
}

void DescriptionSync::catch_up_or_throw() {
    if (const auto failure = catch_up()) {
        std::rethrow_exception(failure);
    }
}

void DescriptionSync::require_no_hidden_rows() const {
    if (m_removal_failure) {
        throw util::Error(*m_removal_failure);
    }
}

void DescriptionSync::mark_removed(std::int64_t snapshot) {
    const auto mark = description_of(snapshot).as(State::removed);
    for (const auto state : {State::adding, State::committed}) {
        if (fs::exists(mark.as(state).path())) {
            fs::rename(mark.as(state).path(), mark.path());
        }
    }
    if (!fs::exists(mark.folder)) { // It appears only once every snapshot is described.
        throw util::Error::from_errno("describe the snapshots of this older store", ENOSPC);
    }
    if (!fs::exists(mark.path())) { // There was no room to describe it.
        util::File::create(mark.path(), 0600);
        m_layout.give_to_owner(mark.path());
    }
    util::sync_path(m_layout.descriptions());
}

void DescriptionSync::finish_removals() {
    m_removal_failure.reset();
    m_database.run_script("DROP VIEW IF EXISTS temp.snapshots");
    auto marks = descriptions_in(m_layout.descriptions());
    std::erase_if(marks, [](const auto& mark) { return mark.state != State::removed; });
    if (marks.empty()) {
        return;
    }
    util::sync_path(m_layout.descriptions()); // Whoever made the marks may have died before syncing them.
    util::Strings ids;
    for (const auto& mark : marks) {
        ids.push_back(std::to_string(mark.id));
        fs::remove(mark.as(State::committed).path());      // An older version may have written it again.
        util::File::open(mark.path(), O_WRONLY | O_TRUNC); // Only its name matters now.
    }
    const auto list = util::join(ids, ", ");
    m_database.run_script("PRAGMA temp_store = MEMORY"); // The temporary folder may be full too.
    try {
        Database::Transaction transaction(m_database, Database::Transaction::Intent::write);
        m_database.run_script(fmt::format("DELETE FROM snapshots WHERE id IN ({})", list));
        transaction.commit();
    } catch (const util::Error& error) {
        if (!is_disk_full(error)) {
            throw;
        }
        m_removal_failure = error;
        // Every look-up goes through this table, and a temporary view takes over its name.
        m_database.run_script(fmt::format(
            "CREATE TEMP VIEW snapshots AS SELECT * FROM main.snapshots WHERE id NOT IN ({})", list));
        return;
    }
    util::sync_path(m_layout.root()); // The rows may be gone by a commit that was never synced.
    for (const auto& mark : marks) {
        fs::remove(mark.path());
    }
    util::sync_path(m_layout.descriptions());
}

void DescriptionSync::drop_outdated(const Slots& slots) {
    auto found = descriptions_in(m_layout.descriptions());
    std::erase_if(found, [](const auto& description) { return description.state == State::removed; });
    const auto last = last_snapshot_id(m_database);
    for (const auto& description : found) {
        // A removal first renames the description, so the index should still have every committed one.
        if (description.state == State::committed && !slots.contains(description.id) &&
            (description.id > last ||
             !is_obsolete(slot_named_in(description.path()), description.id, slots))) {
            m_database.throw_damaged("it is older than the store's snapshots, or another store's");
        }
    }
    for (const auto& description : found) {
        if (!slots.contains(description.id) || description.state == State::partial) {
            fs::remove(description.path());
        } else if (description.state == State::removing) {
            fs::rename(description.path(), description.as(State::committed).path());
        }
    }
    if (!found.empty()) {
        util::sync_path(m_layout.descriptions());
    }
}

void DescriptionSync::describe_missing(const Slots& slots) {
    // The first descriptions appear in one rename, so that a rebuild never mistakes some of them for all.
    const bool is_first = !slots.empty() && !fs::exists(m_layout.descriptions());
    const auto folder = is_first ? m_layout.root() / "snapshots.new" : m_layout.descriptions();
    if (is_first) {
        fs::remove_all(folder);
    }
    m_layout.make_folder(folder);
    for (const auto& slot : slots) {
        const Description description = {folder, slot.first};
        if (!fs::exists(description.path())) {
            write_description(m_layout, m_database, description);
        }
        // An ID.new is never just renamed: if it was not committed, another snapshot may have got its id.
        fs::remove(description.as(State::adding).path());
    }
    util::sync_path(folder);
    if (is_first) {
        fs::rename(folder, m_layout.descriptions());
        util::sync_path(m_layout.root());
    }
}

DescriptionSync::Change DescriptionSync::Change::between(const Slots& before, const Slots& after) {
    const auto only_in = [](const Slots& these, const Slots& others) {
        std::vector<std::int64_t> ids;
        for (const auto& slot : these) {
            if (!others.contains(slot.first)) {
                ids.push_back(slot.first);
            }
        }
        return ids;
    };
    return {only_in(after, before), only_in(before, after)};
}

void DescriptionSync::stage(const Change& change) {
    for (const auto id : change.added) {
        write_description(m_layout, m_database, description_of(id).as(State::adding));
    }
    if (!change.added.empty()) { // Sync them before marking the ones that they replace.
        util::sync_path(m_layout.descriptions());
    }
    bool has_marked = false;
    for (const auto id : change.removed) {
        for (const auto state : {State::adding, State::committed}) {
            if (const auto description = description_of(id).as(state); fs::exists(description.path())) {
                fs::rename(description.path(), description.as(State::removing).path());
                has_marked = true;
            }
        }
    }
    if (has_marked) {
        util::sync_path(m_layout.descriptions());
    }
}

void DescriptionSync::finish(const Change& change) {
    for (const auto id : change.added) {
        fs::rename(description_of(id).as(State::adding).path(), description_of(id).path());
    }
    for (const auto id : change.removed) {
        fs::remove(description_of(id).as(State::removing).path());
    }
    clear_restored_markers();
    util::sync_path(m_layout.descriptions());
}

void DescriptionSync::clear_restored_markers() {
    for (const auto& lost : lost_snapshots_in(m_layout.descriptions())) {
        if (is_salvage_slot(lost.slot) || is_obsolete(lost.slot, 0, slots_in(m_database))) {
            fs::remove(lost.path);
        }
    }
}

} // namespace mirror::store
