#include "mirror/store/check.hpp"

#include "description.hpp"
#include "inspector.hpp"
#include "mirror/store/garbage.hpp"
#include "mirror/util/folder.hpp"

#include <fmt/core.h>

namespace mirror::store {
namespace {

constexpr const char* k_drop_from_cache =
    "`mirror check --repair` drops it from the cache, to be fetched again.";

std::string remedy_for(Inspector::Finding::Need need, const std::string& slot) {
    if (need == Inspector::Finding::Need::repair_alone || is_unpacked(slot)) {
        return "`mirror check --repair` mends it.";
    }
    return fmt::format("`mirror import` of the bundle of {} mends it, as does packing that again.{}", slot,
                       need == Inspector::Finding::Need::repair
                           ? " Until then, `mirror check --repair` keeps the damage from being served."
                           : "");
}

void check_snapshot(Store& store, const std::string& slot, Inspector& inspector, CheckReport& report) {
    const auto snapshot = store.index.find(slot).value_or(model::Snapshot());
    const auto add = [&](Damage::Part part, const util::Strings& urls,
                         const Inspector::Finding& finding) -> Damage& {
        return report.damage.emplace_back(Damage{
            part, urls.at(0), snapshot.name + (is_unpacked(slot) ? ", unpacked by run" : ""), finding.problem,
            remedy_for(finding.need, slot), util::Strings(urls.begin() + 1, urls.end()), slot});
    };
    for (const auto& file : snapshot.files) {
        if (const auto finding = inspector.damage_to(file)) {
            add(Damage::Part::file, file.urls, *finding).blob = blob_of(store.layout, file);
        }
    }
    for (const auto& repository : snapshot.repositories) {
        if (const auto finding = inspector.damage_to(repository)) {
            add(Damage::Part::repository, repository.urls, *finding).key = repository.key();
        }
    }
    ++report.snapshots;
    report.files += snapshot.files.size();
    report.repositories += snapshot.repositories.size();
}

void check_cache(Cache& cache, Inspector& inspector, Depth depth, CheckReport& report) {
    const auto add = [&](Damage::Part part, const std::string& url, const std::string& problem) -> Damage& {
        return report.damage.emplace_back(Damage{part, url, Damage::k_cache, problem, k_drop_from_cache});
    };
    cache.verify();
    for (const auto& entry : cache.all_entries()) {
        const auto problem = blob_damage(cache.blob_of(entry), depth);
        // A daemon may have evicted it meanwhile.
        const auto now = problem ? cache.entries_for(entry.url) : std::vector<CacheEntry>();
        if (std::any_of(now.begin(), now.end(),
                        [&](const auto& other) { return other.name == entry.name; })) {
            add(Damage::Part::cache_entry, entry.url, *problem).blob = cache.blob_of(entry);
        }
    }
    for (const auto& key : cache.repository_keys()) {
        const auto unchanging = cache.lock_for_writing(key);
        const auto cached = cache.repository(key);
        if (const auto finding = cached ? inspector.damage_to(*cached) : std::nullopt) {
            add(Damage::Part::cached_repository, cached->record.urls.at(0), finding->problem).key = key;
        }
    }
    cache.for_each_leftover(
        [&](const util::Path& path) { report.leftover_bytes += util::size_on_disk(path); });
    report.cache = cache.usage();
}

Damage database_damage(Damage::Part part, const util::Path& file, const DamagedDatabase& error) {

    const bool is_index = part == Damage::Part::index;
    return {part, file, is_index ? Damage::k_all : Damage::k_cache, error.problem,
            is_index ? error.remedy()
                     : "`mirror check --repair` empties the cache, which costs no snapshot."};
}

CheckReport index_damage_report(const Layout& layout, const DamagedDatabase& error) {
    CheckReport report;
    report.damage = {database_damage(Damage::Part::index, layout.index(), error)};
    return report;
}

} // namespace

CheckReport check(Store& store, Depth depth) {
    const auto lock = store.layout.lock_content(util::FileLock::Mode::shared);
    CheckReport report;
    Inspector inspector(store.layout, depth);
    try {
        for (const auto& [slot, description, problem] : store.index.verify()) {
            report.damage.push_back({Damage::Part::description,
                                     description,
                                     slot,
                                     problem,
                                     "`mirror check --repair` writes it again from the index.",
                                     {},
                                     slot});
        }
        for (const auto& [path, slot] : losses_in(store.layout.descriptions())) {
            report.damage.push_back(
                {Damage::Part::snapshot, path, slot.empty() ? "a snapshot of unknown name" : slot,
                 "the snapshot is lost, since neither the index nor a description of it could be read",
                 fmt::format("`mirror import` of its bundle brings it back. To give it up, delete {}; until "
                             "then gc keeps all content.",
                             path.string())});
        }
        for (const auto& slot : store.index.slots()) {
            check_snapshot(store, slot, inspector, report);
        }
        for (const auto& leftover : find_leftovers(store)) {
            report.leftover_bytes += util::size_on_disk(leftover);
        }
    } catch (const DamagedDatabase& error) {
        return index_damage_report(store.layout, error);
    }
    try {
        check_cache(store.cache, inspector, depth, report);
    } catch (const DamagedDatabase& error) {
        report.damage.push_back(
            database_damage(Damage::Part::cache_index, store.cache.database_file(), error));
    }
    return report;
}

CheckReport check(const util::Path& root, Depth depth) {
    try {
        Store store(root);
        return check(store, depth);
    } catch (const DamagedDatabase& error) {
        return index_damage_report(Layout(root), error);
    }
}

} // namespace mirror::store
