#include "descriptions.hpp"

#include "mirror/store/blobs.hpp"
#include "mirror/store/index.hpp"
#include "mirror/util/digest.hpp"
#include "mirror/util/folder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace mirror::store {
namespace {

using State = Description::State;

constexpr std::string_view k_description_format = "1";
/// In the order of Description::State.
constexpr std::array<std::string_view, 5> k_state_endings = {"", ".new", ".old", ".tmp", ".gone"};

/// True if that description is not needed: it is of an unpacked bundle, or a later snapshot has its slot.
bool is_obsolete(const std::string& slot, std::int64_t id, const Slots& slots) {
    return is_bundle_slot(slot) || std::any_of(slots.upper_bound(id), slots.end(),
                                               [&](const auto& held) { return held.second == slot; });
}

} // namespace

std::string stream_description(const std::function<void(const OnRecord&)>& list_records,
                               const util::Sink& sink) {
    constexpr std::size_t k_batch = 1U << 16U;
    util::Hasher hasher;
    auto lines = fmt::format("format {}\n", k_description_format);
    list_records([&](std::string_view kind, std::string_view record) {
        lines.append(kind).append(1, ' ').append(record).append(1, '\n');
        if (lines.size() >= k_batch) {
            hasher.update(lines);
            sink(lines);
            lines.clear();
        }
    });
    hasher.update(lines);
    auto checksum = hasher.finish_hex();
    sink(fmt::format("{}sha256 {}\n", lines, checksum));
    return checksum;
}

util::Path Description::path() const {
    return folder / fmt::format("{}{}", id, k_state_endings.at(static_cast<std::size_t>(state)));
}

std::vector<Description> descriptions_in(const util::Path& folder) {
    std::vector<Description> found;
    for (const auto& path : util::entries_of(folder)) {
        const auto id = static_cast<std::int64_t>(util::parse_number(path.stem().string()).value_or(0));
        for (std::size_t state = 0; id > 0 && state < k_state_endings.size(); ++state) {
            if (const Description description = {folder, id, static_cast<State>(state)};
                description.path() == path) {
                found.push_back(description);
            }
        }
    }
    return found;
}

void write_description(const Layout& layout, Database& database, const Description& description) {
    const auto partial = description.as(State::partial).path();
    try {
        auto file = util::File::create(partial, 0600);
        stream_description([&](const OnRecord& add) { read_rows(database, description.id, add); },
                           file.sink());
        layout.publish(partial, description.path());
    } catch (const std::exception&) {
        std::error_code ignored;
        fs::remove(partial, ignored); // The disk may be full.
        throw;
    }
}

std::string read_description(const Description& description, const OnRecord& on_record) {
    return read_description(
        description.path(),
        [&](const util::Sink& sink) { util::File::open(description.path()).copy_to(sink); }, on_record);
}

std::string read_description(const std::string& name, const std::function<void(const util::Sink&)>& stream,
                             const OnRecord& on_record) {
    util::Hasher hasher;
    std::string format;
    std::string checksum;
    stream(util::by_record("\n", [&](std::string_view line) {
        const auto parts = util::cut(line, " ");
        if (parts.before == "sha256") {
            checksum = parts.after;
            return;
        }
        hasher.update(line);
        hasher.update("\n");
        if (parts.before == "format") {
            format = parts.after;
        } else if (on_record) {
            on_record(parts.before, parts.after);
        }
    }));
    if (checksum != hasher.finish_hex()) {
        throw util::Error("its description does not match its checksum");
    }
    if (format != k_description_format) {
        throw util::Error(fmt::format("{} is in format {}, and this mirror reads format {}", name, format,
                                      k_description_format),
                          "Use a newer mirror.", util::Error::Kind::local, util::Error::Cause::newer_format);
    }
    return checksum;
}

std::string slot_named_in(const util::Path& description) {
    const auto start = util::File::open(description).read_at(0, 4096);
    return std::string(util::cut(util::cut(start, "slot ").after, "\n").before);
}

std::vector<LostSnapshot> lost_snapshots_in(const util::Path& folder) {
    std::vector<LostSnapshot> lost;
    for (const auto& path : util::entries_of(folder)) {
        if (path == damaged_path(util::Path(path).replace_extension())) {
            lost.push_back({path, slot_named_in(path)});
        }
    }
    return lost;
}

std::string checksum_of_rows(Database& database, std::int64_t snapshot) {
    return stream_description([&](const OnRecord& add) { read_rows(database, snapshot, add); },
                              [](std::string_view) {});
}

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
