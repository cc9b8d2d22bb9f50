#include "mirror/store/check.hpp"

#include "cache_cleanup.hpp"
#include "description.hpp"
#include "inspector.hpp"
#include "layout.hpp"
#include "mirror/store/authority.hpp"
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
            add(Damage::Part::file, file.urls, *finding).blob = store.layout.blob_of(file);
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

void check_cache(Store& store, Inspector& inspector, Check depth, CheckReport& report) {
    auto& cache = store.cache;
    const auto add = [&](Damage::Part part, const std::string& url, const std::string& problem) -> Damage& {
        return report.damage.emplace_back(Damage{part, url, Damage::k_cache, problem, k_drop_from_cache});
    };
    cache.database.verify();
    for (const auto& entry : cache.entries.all()) {
        if (const auto problem = damage_found_by([&] { cache.entries.open(entry, depth); })) {
            add(Damage::Part::cache_entry, entry.url, *problem).key = entry.name;
        }
    }
    for (const auto& key : cache.repositories.keys()) {
        const auto unchanging = cache.repositories.lock_for_writing(key);
        const auto cached = cache.repositories.find(key);
        if (const auto finding = cached ? inspector.damage_to(*cached) : std::nullopt) {
            add(Damage::Part::cached_repository, cached->record.urls.at(0), finding->problem).key = key;
        }
    }
    for_each_cache_leftover(
        store, [&](const util::Path& path) { report.leftover_bytes += util::size_on_disk(path); });
    report.cache = cache.eviction.usage();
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

CheckReport check(Store& store, Check depth) {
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
        check_cache(store, inspector, depth, report);
    } catch (const DamagedDatabase& error) {
        report.damage.push_back(
            database_damage(Damage::Part::cache_index, store.layout.cache_database(), error));
    }
    return report;
}

CheckReport check(const util::Path& root, Check depth, const util::OnWarning& on_warning) {
    const Layout layout(root);
    CheckReport report;
    try {
        Store store(root, on_warning);
        report = check(store, depth);
    } catch (const DamagedDatabase& error) {
        report = index_damage_report(layout, error);
    }
    if (auto damage = authority_damage(layout)) {
        report.damage.push_back(std::move(*damage));
    }
    return report;
}

} // namespace mirror::store
