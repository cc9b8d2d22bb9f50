#include "mirror/bundle/import.hpp"
#include "mirror/store/replaced.hpp"
#include "parts.hpp"
#include "spool.hpp"
#include "staging.hpp"

#include <numeric>

namespace mirror::bundle {
namespace {

std::uint64_t total_length(const std::vector<util::ByteRange>& ranges) {
    return std::accumulate(ranges.begin(), ranges.end(), std::uint64_t{0},
                           [](auto sum, const auto& range) { return sum + range.length; });
}

/// Takes what it can of one bundle, and commits it.
class Salvage {
public:
    Salvage(store::Store& store, const util::Path& path, const Trust& trust, util::Progress& progress)
        : m_store(store), m_trust(trust), m_progress(progress), m_insertion(store),
          m_path(spool_if_piped(path, m_insertion.scratch())), m_result{path, {}, {}, 0, 0, {}} {}

    /// Returns nothing if the bundle is whole, and so has been imported.
    std::optional<Salvaged> run(store::OnPinnedClash policy, Imported& imported) {
        const auto& index = *open().index();
        const auto partial_lock = store::PartialFiles(m_store).lock();
        Staging staging(m_store, m_insertion, index, m_path);
        m_damaged = staging.salvage(*m_archive, m_progress);
        m_kept = index.snapshot.summary();
        m_result.name = m_kept.name;
        for (const auto& file : index.snapshot.files) {
            take_file(staging, file);
        }
        for (std::size_t position = 0; position < index.packs.size(); ++position) {
            take_repository(staging, position);
        }
        if (m_result.losses.empty() && m_result.problem.empty() && is_whole()) {
            imported.replaced[m_kept.name] = store::find_replaced(m_store, m_kept.name);
            util::append(imported.clashes, m_insertion.commit({{m_kept.name, &m_kept}}, policy));
            imported.snapshots.push_back(std::move(m_kept));
            return std::nullopt;
        }
        m_result.is_complete = m_reader && m_result.losses.empty();
        keep_earlier_salvage();
        m_insertion.commit({{store::salvage_slot(m_kept.name), &m_kept}}, policy);
        return std::move(m_result);
    }

private:
    const Archive& open() {
        try {
            return m_archive.emplace(m_reader.emplace(m_path, m_trust, Parts::first));
        } catch (const util::Error& error) {
            // Without its index, nothing shows who made a bundle.
            if (!m_trust.empty() || error.cause() == util::Error::Cause::newer_format ||
                !Archive::can_open(m_path) || m_archive.emplace(m_path).index()->members.empty()) {
                if (error.remedy() != k_damaged_remedy) {
                    throw;
                }
                throw util::Error(error.what(),
                                  "Nothing can be salvaged without its index. Copy it across again.");
            }
            m_result.problem =
                std::string(error.what()) + "; without its index, what else it has lost is unknown";
            return *m_archive;
        }
    }

    void take_file(Staging& staging, const model::File& file) {
        const auto& base = m_archive->index()->base;
        const auto pieces = base.partial.find(file.sha256);
        if (pieces != base.partial.end() ? staging.complete(file) : staging.has_file(file)) {
            ++m_result.files;
            m_kept.files.push_back(file);
            return;
        }
        Loss loss = {file.urls.at(0), "the bundle is a delta, and the store lacks what it leaves out",
                     file.size};
        if (const auto damaged = m_damaged.find(file.sha256); damaged != m_damaged.end()) {
            loss = {loss.url, damaged->second.problem, total_length(damaged->second.gaps)};
        } else if (pieces != base.partial.end()) {
            const auto gaps = store::PartialFiles(m_store).gaps_in(file.sha256, file.size);
            loss = {loss.url, "its pieces do not complete it", gaps ? total_length(*gaps) : file.size};
        }
        if (loss.bytes < file.size) {
            m_kept.files.push_back(file);
        }
        m_result.losses.push_back(std::move(loss));
    }

    void take_repository(Staging& staging, std::size_t position) {
        const auto& index = m_reader->index();
        const auto& repository = index.snapshot.repositories.at(position);
        Loss loss = {repository.urls.at(0), {}, index.pack_size(position)};
        try {
            if (const auto damaged = m_damaged.find(index.packs[position]); damaged != m_damaged.end()) {
                throw util::Error(damaged->second.problem);
            }
            staging.add_repository(*m_reader, position, m_progress);
            ++m_result.repositories;
            m_kept.repositories.push_back(repository);
        } catch (const util::Error& error) {
            if (error.kind() == util::Error::Kind::local) {
                throw;
            }
            loss.problem = error.what();
            m_result.losses.push_back(std::move(loss));
        }
    }

    /// Makes the checks of an import, for damage outside the content that the store lacked.
    bool is_whole() {
        try {
            Reader(m_path, m_trust).read_members({}, m_progress);
        } catch (const util::Error& error) {
            m_result.problem = error.what();
        }
        return m_result.problem.empty();
    }

    /// Another damaged copy may have had what this one lacks.
    void keep_earlier_salvage() {
        auto earlier = m_store.index.find(store::salvage_slot(m_kept.name)).value_or(model::Snapshot());
        std::set<std::string> kept;
        for (const auto& file : m_kept.files) {
            kept.insert(file.sha256);
        }
        std::ranges::copy_if(earlier.files, std::back_inserter(m_kept.files),
                             [&](const auto& file) { return !kept.contains(file.sha256); });
        for (auto& repository : earlier.repositories) {
            if (std::ranges::none_of(m_kept.repositories, [&](const auto& own) {
                    return own.key() == repository.key() && own.contents.tips() == repository.contents.tips();
                })) {
                m_kept.repositories.push_back(std::move(repository));
            }
        }
    }

    store::Store& m_store;
    const Trust& m_trust;
    util::Progress& m_progress;
    store::Insertion m_insertion;
    util::Path m_path;
    /// Unset if the index is lost.
    std::optional<Reader> m_reader;
    std::optional<Archive> m_archive;
    std::map<std::string, Archive::Copied> m_damaged;
    model::Snapshot m_kept;
    Salvaged m_result;
};

} // namespace

std::vector<Salvaged> salvage_bundles(store::Store& store, const util::Strings& paths, const Trust& trust,
                                      store::OnPinnedClash policy, Imported& imported,
                                      util::Progress& progress) {
    std::vector<Salvaged> all;
    for (const auto& path : distinct_bundles(paths)) {
        if (auto salvaged = Salvage(store, path, trust, progress).run(policy, imported)) {
            all.push_back(std::move(*salvaged));
        }
    }
    return all;
}

} // namespace mirror::bundle
