#include "mirror/store/check.hpp"

#include "descriptions.hpp"
#include "layout.hpp"
#include "mirror/store/authority.hpp"
#include "mirror/store/garbage.hpp"
#include "mirror/store/objects.hpp"
#include "mirror/util/folder.hpp"

#include <fmt/core.h>

namespace mirror::store {
namespace {

constexpr const char* k_drop_from_cache =
    "`mirror check --repair` drops it from the cache, to be fetched again.";

/// What it takes to undo some damage.
enum class Need {
    import,            ///< The content is gone, and only an import or a pack brings it back.
    repair_and_import, ///< The same, but a repair must also stop the damaged copy from being served.
    repair_alone,      ///< Nothing is lost.
};

struct Finding {
    std::string problem;
    Need need;
};

/// Checks stored content. It remembers each result, since snapshots share content.
class Inspector {
public:
    Inspector(const Layout& layout, Check depth) : m_layout(layout), m_depth(depth) {}

    std::optional<Finding> damage_to(const model::File& file) {
        const auto blob = m_layout.blob_of(file.sha256, file.size);
        if (!m_blobs.contains(file.sha256)) {
            m_blobs[file.sha256] = blob_damage(blob, m_depth);
        }
        const auto& problem = m_blobs[file.sha256];
        if (!problem) {
            return std::nullopt;
        }
        if (fs::exists(blob.path)) {
            return Finding{*problem, Need::repair_and_import};
        }
        return Finding{fs::exists(damaged_path(blob.path)) ? "its stored file was damaged, and is set aside"
                                                           : *problem,
                       Need::import};
    }

    /// One result for each of the parts, which are of one repository.
    std::vector<std::optional<Finding>> damage_to(const std::vector<git::Contents>& parts,
                                                  const util::Path& objects) {
        SortedPacks packs;
        for (const auto& pack : git::packs_in(objects)) {
            (m_depth == Check::size || pack.try_is_sound().value_or(false) ? packs.sound : packs.damaged)
                .push_back(pack);
        }
        std::vector<std::optional<Finding>> findings;
        for (const auto& problem : history_damage(packs.sound, parts, m_scratch.path())) {
            findings.push_back(explain(problem, packs, objects));
        }
        return findings;
    }

private:
    static std::optional<Finding> explain(const std::optional<std::string>& problem, const SortedPacks& packs,
                                          const util::Path& objects) {
        if (!packs.damaged.empty() && problem) {
            return Finding{"its stored git objects do not match their checksum", Need::repair_and_import};
        }
        if (!packs.damaged.empty()) {
            // Git reads an object from whichever pack it finds first, so even a spare one does harm.
            return Finding{"a pack that it shares but does not need is damaged", Need::repair_alone};
        }
        if (!problem) {
            return std::nullopt;
        }
        const auto files = util::entries_of(objects / "pack");
        const auto has = [&](const char* ending) {
            return std::ranges::any_of(files, [&](const auto& file) { return file.extension() == ending; });
        };
        if (has(".damaged")) {
            return Finding{"its stored git objects were damaged, and are set aside", Need::import};
        }
        if (std::ranges::any_of(files, [](const auto& file) {
                return file.extension() == ".pack" && !fs::exists(git::Pack{file}.index());
            })) {
            return Finding{"one of its git packs has lost its .idx file", Need::repair_alone};
        }
        return Finding{*problem, has(".pack") ? Need::repair_and_import : Need::import};
    }

    const Layout& m_layout;
    Check m_depth;
    util::TempFolder m_scratch; // Outside the store, whose disk may be full.
    std::map<std::string, std::optional<std::string>> m_blobs;
};

std::string remedy_for(Need need, const std::string& slot) {
    if (need == Need::repair_alone || is_bundle_slot(slot)) {
        return "`mirror check --repair` mends it.";
    }
    return fmt::format("`mirror import` of the bundle of {} mends it, as does packing that again.{}", slot,
                       need == Need::repair_and_import
                           ? " Until then, `mirror check --repair` keeps the damage from being served."
                           : "");
}

Damage damage_in(const std::string& slot, const std::string& name, Damage::Part part,
                 const util::Strings& urls, const Finding& finding) {
    return {part,
            urls.at(0),
            name + (is_bundle_slot(slot) ? ", unpacked by run" : ""),
            finding.problem,
            remedy_for(finding.need, slot),
            util::Strings(urls.begin() + 1, urls.end()),
            slot};
}

void check_snapshots(Store& store, Inspector& inspector, CheckReport& report) {
    std::map<std::string, std::string> names;
    std::map<std::string, std::vector<Held<model::Repository>>> repositories;
    for (const auto& slot : store.index.slots()) {
        auto snapshot = is_salvage_slot(slot) ? std::nullopt : store.index.find(slot);
        if (!snapshot) {
            continue;
        }
        names[slot] = snapshot->name;
        for (const auto& file : snapshot->files) {
            if (const auto finding = inspector.damage_to(file)) {
                report.damage.push_back(
                    damage_in(slot, snapshot->name, Damage::Part::file, file.urls, *finding));
                report.damage.back().blob = store.layout.blob_of(file.sha256, file.size);
            }
        }
        for (const auto& repository : snapshot->repositories) {
            repositories[repository.key()].push_back({slot, 0, repository});
        }
        ++report.snapshots;
        report.files += snapshot->files.size();
        report.repositories += snapshot->repositories.size();
    }
    for (const auto& [key, rows] : repositories) {
        const auto findings = inspector.damage_to(contents_of(rows), store.layout.objects(key));
        for (std::size_t i = 0; i < rows.size(); ++i) {
            if (const auto& slot = rows[i].slot; findings[i]) {
                report.damage.push_back(
                    damage_in(slot, names[slot], Damage::Part::repository, rows[i].item.urls, *findings[i]));
                report.damage.back().key = key;
            }
        }
    }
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
        const auto no_writers = cache.repositories.lock_for_writing(key);
        const auto cached = cache.repositories.find(key);
        if (const auto finding =
                cached ? inspector.damage_to({cached->record.contents}, cached->folder / "objects").at(0)
                       : std::nullopt) {
            add(Damage::Part::cached_repository, cached->record.urls.at(0), finding->problem).key = key;
        }
    }
    cache.for_each_leftover(
        [&](const util::Path& path) { report.leftover_bytes += util::size_on_disk(path); });
    report.cache = cache.eviction.usage();
}

CheckReport index_damage_report(const Layout& layout, const DamagedDatabase& error) {
    CheckReport report;
    report.damage.push_back(
        {Damage::Part::index, layout.index(), Damage::k_all, error.problem, error.remedy()});
    return report;
}

} // namespace

CheckReport check(Store& store, Check depth) {
    const auto lock = store.layout.lock_content(util::FileLock::Mode::shared);
    CheckReport report;
    Inspector inspector(store.layout, depth);
    try {
        for (const auto& [slot, description, problem] : store.index.verify()) {
            constexpr const char* k_remedy = "`mirror check --repair` writes it again from the index.";
            report.damage.push_back(
                {Damage::Part::description, description, slot, problem, k_remedy, {}, slot});
        }
        for (const auto& [path, slot] : lost_snapshots_in(store.layout.descriptions())) {
            report.damage.push_back(
                {Damage::Part::snapshot, path, slot.empty() ? "a snapshot of unknown name" : slot,
                 "the snapshot is lost, since neither the index nor a description of it could be read",
                 fmt::format("`mirror import` of its bundle brings it back. To give it up, delete {}; until "
                             "then gc keeps all content.",
                             path.string())});
        }
        check_snapshots(store, inspector, report);
        for (const auto& leftover : find_leftovers(store)) {
            report.leftover_bytes += util::size_on_disk(leftover);
        }
    } catch (const DamagedDatabase& error) {
        return index_damage_report(store.layout, error);
    }
    try {
        check_cache(store, inspector, depth, report);
    } catch (const DamagedDatabase& error) {
        report.damage.push_back({Damage::Part::cache_index, store.layout.cache_database(), Damage::k_cache,
                                 error.problem,
                                 "`mirror check --repair` empties the cache, which costs no snapshot."});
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
