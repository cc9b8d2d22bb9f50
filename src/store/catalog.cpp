#include "catalog.hpp"

#include "mirror/store/slot.hpp"
#include "mirror/util/folder.hpp"

#include <algorithm>

namespace mirror::store {

namespace {

/// True if nothing is lost with the description of that slot and id.
bool is_dispensable(const std::string& slot, std::int64_t id, const Slots& slots) {
    return is_unpacked(slot) || std::any_of(slots.upper_bound(id), slots.end(),
                                            [&](const auto& held) { return held.second == slot; });
}

} // namespace

bool Catalog::is_in_step() {
    const auto slots = slots_in(m_database);
    const auto found = descriptions_in(m_layout.descriptions());
    return fs::exists(m_layout.descriptions()) && found.size() == slots.size() &&
           std::all_of(found.begin(), found.end(), [&](const Description& description) {
               return description.state == Description::State::settled && slots.contains(description.id);
           });
}

std::exception_ptr Catalog::catch_up() {
    const Database::Transaction consistent(m_database, Database::Transaction::Intent::read);
    if (is_in_step()) {
        return nullptr;
    }
    m_database.require_intact(Database::Scrutiny::everything);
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

void Catalog::drop_outdated(const Slots& slots) {
    using State = Description::State;
    const auto found = descriptions_in(m_layout.descriptions());
    const auto last = last_snapshot_id(m_database);
    for (const auto& description : found) {
        // A removal marks its description first, so one that is still settled was not removed.
        if (description.state == State::settled && !slots.contains(description.id) &&
            (description.id > last ||
             !is_dispensable(slot_named_in(description.path()), description.id, slots))) {
            m_database.throw_damaged("it is older than the store's snapshots, or another store's");
        }
    }
    for (const auto& description : found) {
        if (!slots.contains(description.id) || description.state == State::partial) {
            fs::remove(description.path());
        } else if (description.state == State::going) {
            fs::rename(description.path(), description.as(State::settled).path());
        }
    }
    if (!found.empty()) {
        util::sync_path(m_layout.descriptions());
    }
}

void Catalog::describe_missing(const Slots& slots) {
    // The first ones arrive together, so that a rebuild never takes some of them for all.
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
        // It is not simply settled, since another snapshot may have got the id of one that was never
        // committed.
        fs::remove(description.as(Description::State::coming).path());
    }
    util::sync_path(folder);
    if (is_first) {
        fs::rename(folder, m_layout.descriptions());
        util::sync_path(m_layout.root());
    }
}

Catalog::Change Catalog::Change::between(const Slots& before, const Slots& after) {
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

void Catalog::stage(const Change& change) {
    using State = Description::State;
    for (const auto id : change.added) {
        write_description(m_layout, m_database, description_of(id).as(State::coming));
    }
    if (!change.added.empty()) { // Before those that they replace are marked.
        util::sync_path(m_layout.descriptions());
    }
    bool has_marked = false;
    for (const auto id : change.removed) {
        for (const auto state : {State::coming, State::settled}) {
            if (const auto description = description_of(id).as(state); fs::exists(description.path())) {
                fs::rename(description.path(), description.as(State::going).path());
                has_marked = true;
            }
        }
    }
    if (has_marked) {
        util::sync_path(m_layout.descriptions());
    }
}

void Catalog::settle(const Change& change) {
    for (const auto id : change.added) {
        fs::rename(description_of(id).as(Description::State::coming).path(), description_of(id).path());
    }
    for (const auto id : change.removed) {
        fs::remove(description_of(id).as(Description::State::going).path());
    }
    forget_made_up_losses();
    util::sync_path(m_layout.descriptions());
}

void Catalog::forget_made_up_losses() {
    for (const auto& loss : losses_in(m_layout.descriptions())) {
        if (is_dispensable(loss.slot, 0, slots_in(m_database))) {
            fs::remove(loss.path);
        }
    }
}

} // namespace mirror::store
