#include "staging.hpp"

#include "base.hpp"
#include "mirror/git/program.hpp"
#include "mirror/store/objects.hpp"
#include "mirror/util/folder.hpp"

#include <fmt/core.h>

namespace mirror::bundle {

Staging::Staging(store::Store& store, store::Insertion& insertion, const Index& index, const util::Path& path)
    : m_store(store), m_insertion(insertion), m_index(index), m_label(path), m_partial(store),
      m_folder(store.layout, "import of " + index.snapshot.name) {}

Staging::~Staging() {
    try {
        if (!m_is_kept) {
            m_folder.clear();
        }
    } catch (const std::exception&) {
        return; // Gc will delete it.
    }
}

void Staging::want(const std::string& sha256, bool is_file) {
    auto& wanted = m_wanted[sha256];
    wanted.is_file |= is_file;
    if (wanted.path.empty()) {
        wanted.path = m_folder.claim(sha256);
    }
}

void Staging::plan(Mode mode) {
    if (!m_index.packs.empty()) {
        git::program(); // Fail now if git is missing, rather than after the long read.
    }
    for (const auto& file : m_index.snapshot.files) {
        // A damaged copy in the store counts as missing, so that an import repairs it.
        if ((m_index.leaves_out(file) && !m_index.base.partial.contains(file.sha256)) || has_file(file)) {
            continue;
        }
        if (!m_index.leaves_out(file)) {
            want(file.sha256, true);
            continue;
        }
        for (const auto& piece : m_index.base.partial.at(file.sha256)) {
            want(piece.sha256, false);
        }
    }
    for (std::size_t position = 0; position < m_index.packs.size(); ++position) {
        if (mode != Mode::import && has_history(m_index.snapshot.repositories.at(position))) {
            m_held_repositories.insert(position);
        } else if (!m_index.packs[position].empty()) {
            want(m_index.packs[position], false);
        }
    }
    std::uint64_t needed = 0;
    for (const auto& member : m_index.members) {
        const auto wanted = m_wanted.find(member.sha256);
        if (wanted == m_wanted.end()) {
            continue;
        }
        auto& [path, is_file, is_read, is_partial] = wanted->second;
        const auto partial = m_partial.blob_of(member.sha256, member.size).path;
        is_partial = (mode == Mode::salvage || (mode == Mode::after_salvage && fs::exists(partial))) &&
                     is_file && !member.states.empty() && member.is_seekable();
        if (is_partial) {
            path = partial;
        }
        const auto taken = util::space_taken(path);
        m_has_leftovers |= taken > 0;
        needed += std::min(member.size - std::min(member.size, taken), UINT64_MAX - needed);
    }
    util::require_space(m_store.root(), needed, m_label,
                        "Free some space there (`mirror gc` may help), or choose another disk with --store. "
                        "`mirror run BUNDLE` and `mirror serve --bundle` need no copy.");
}

bool Staging::has_file(const model::File& file) {
    if (const auto wanted = m_wanted.find(file.sha256); wanted != m_wanted.end() && wanted->second.is_file) {
        return wanted->second.is_read;
    }
    if (!m_held.contains(file.sha256) &&
        !m_store.content.damage_to(file.sha256, file.size, store::Check::digest)) {
        m_held.insert(file.sha256);
    }
    return m_held.contains(file.sha256);
}

bool Staging::has_history(const model::Repository& repository) {
    const auto packs = m_insertion.usable_packs(repository.key());
    return !packs.empty() && !store::history_damage(packs, repository.contents, m_insertion.scratch());
}

void Staging::accept(const util::ChunkDigests& digests) {
    if (const auto wanted = m_wanted.find(digests.sha256); wanted != m_wanted.end()) {
        wanted->second.is_read = true;
        if (wanted->second.is_file) {
            m_insertion.add_blob(wanted->second.path, digests);
        }
    }
}

void Staging::read(Reader& reader, bool is_salvaged, util::Progress& progress) {
    const bool can_resume = Archive::can_open(reader.path());
    plan(can_resume && is_salvaged ? Mode::after_salvage : Mode::import);
    if (can_resume && (m_has_leftovers || is_salvaged)) {
        const auto fail = [&](const Member& member, const Archive::Copied& copied) {
            throw reader.blame(
                util::Error(fmt::format("damaged in the content of {}: {}",
                                        m_index.urls_by_member().at(member.sha256).at(0), copied.problem)));
        };
        copy_wanted(Archive(reader), fail, progress);
        return;
    }
    const auto destination = [this](const Member& member) {
        const auto wanted = m_wanted.find(member.sha256);
        return wanted != m_wanted.end() ? std::optional<util::Path>(wanted->second.path) : std::nullopt;
    };
    reader.read_members({destination, [this](const Member&, const auto& digests) { accept(digests); }},
                        progress);
}

std::map<std::string, Archive::Copied> Staging::salvage(const Archive& archive, util::Progress& progress) {
    plan(Mode::salvage);
    std::map<std::string, Archive::Copied> damaged;
    const auto note = [&](const Member& member, Archive::Copied copied) {
        if (m_wanted.at(member.sha256).is_partial) {
            m_partial.keep(member);
        } else {
            copied.gaps = {{0, member.size}};
        }
        damaged.emplace(member.sha256, std::move(copied));
    };
    copy_wanted(archive, note, progress);
    return damaged;
}

void Staging::copy_wanted(const Archive& archive, const OnCopied& on_damaged, util::Progress& progress) {
    std::vector<const Member*> members;
    std::uint64_t total = 0;
    for (const auto& member : m_index.members) {
        if (m_wanted.contains(member.sha256)) {
            members.push_back(&member);
            total += member.stored_size;
        }
    }
    util::Activity activity(progress, m_label, m_index.stored_size());
    std::uint64_t done = 0;
    for (const auto* member : members) {
        const auto& wanted = m_wanted.at(member->sha256);
        auto file = wanted.is_partial ? m_partial.open_to_write(member->sha256, member->size)
                                      : util::File::open(wanted.path, O_RDWR | O_CREAT);
        auto copied = archive.copy(*member, &file,
                                   [&](std::uint64_t bytes) { activity.advance(done += bytes, total); });
        if (copied.gaps.empty()) {
            accept(copied.digests);
        } else {
            on_damaged(*member, std::move(copied));
        }
    }
}

bool Staging::complete(const model::File& file) {
    const auto blob = m_partial.blob_of(file.sha256, file.size);
    if (has_file(file) || store::blob_damage(blob, store::Check::size)) {
        return has_file(file);
    }
    auto output = m_partial.open_to_write(file.sha256, file.size);
    for (const auto& piece : m_index.base.partial.at(file.sha256)) {
        if (const auto& wanted = m_wanted.at(piece.sha256); wanted.is_read) {
            output.seek(piece.range.offset);
            util::File::open(wanted.path).copy_to(output.sink());
        }
    }
    const auto digests = util::digest_file(util::FileSlice::open(blob.path)).chunks;
    if (digests.sha256 != file.sha256) {
        output.sync();
        return false;
    }
    m_insertion.add_blob(blob.path, digests);
    m_held.insert(file.sha256);
    return true;
}

void Staging::add_repository(const Reader& reader, std::size_t position, util::Progress& progress) {
    if (m_held_repositories.contains(position)) {
        return;
    }
    const auto& repository = m_index.snapshot.repositories.at(position);
    const auto& pack = m_index.packs.at(position);
    const util::Activity activity(progress, repository.urls.at(0));
    git::Repository staged(m_insertion.scratch() / ("repository-" + util::random_hex(8)));
    unpack_repository(
        reader, position, pack.empty() ? "" : m_wanted.at(pack).path,
        [this](const std::string& key) { return m_insertion.usable_packs(key); }, staged);
    m_insertion.add_objects(staged, repository);
}

} // namespace mirror::bundle
