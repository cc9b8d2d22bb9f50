#include "mirror/bundle/in_place.hpp"

#include "base.hpp"
#include "mirror/git/history.hpp"
#include "mirror/git/program.hpp"
#include "mirror/store/objects.hpp"
#include "mirror/store/partial_files.hpp"
#include "parts.hpp"
#include "spool.hpp"

#include <fmt/core.h>

namespace mirror::bundle {
namespace {

/// Writes a member's content to a new file, and returns its digests.
util::ChunkDigests copy_out(const Archive& archive, const Member& member, const util::Path& path) {
    auto file = util::File::create(path);
    auto copied = archive.copy(member, &file, [](std::uint64_t) {});
    if (!copied.gaps.empty()) {
        throw util::Error(copied.problem, k_damaged_remedy, util::Error::Kind::permanent,
                          util::Error::Cause::damaged);
    }
    return std::move(copied.digests);
}

} // namespace

InPlace::InPlace(store::Store& store, const util::Strings& paths, const Trust& trust,
                 util::Progress& progress)
    : m_store(store), m_scratch(store.layout), m_unpacked(store) {
    std::vector<Reader*> readers;
    for (const auto& path : distinct_bundles(paths)) {
        auto& bundle = m_bundles.emplace_front(spool_if_piped(path, m_scratch.path()), trust);
        if (bundle.archive.is_cut_short()) {
            throw bundle.reader.blame(util::Error("it is cut short"));
        }
        readers.push_back(&bundle.reader);
        const auto& index = bundle.archive.index();
        const auto slot = store::mounted_slot(bundle.reader.digest());
        std::erase_if(m_snapshots, [&](const auto& earlier) { return earlier->slot() == slot; });
        m_snapshots.push_back(std::make_shared<const store::MountedSnapshot>(
            slot, std::shared_ptr<const model::Snapshot>(index, &index->snapshot)));
        for (std::size_t position = 0; position < index->packs.size(); ++position) {
            m_repositories[index->snapshot.repositories[position].key()].packs.push_back({&bundle, position});
        }
    }
    if (!m_repositories.empty()) {
        git::program();
    }
    const auto stored_packs = [&](const std::string& key) {
        return git::packs_in(store.content.git_objects(key));
    };
    BaseFinder(store, store::Check::size, stored_packs, m_scratch.path()).require_available(readers);
    for (const auto& bundle : m_bundles) {
        hash_old_members(bundle, progress);
    }
}

/// An older bundle has no chunk digests. Making them for a large member takes longer than a client would
/// wait.
void InPlace::hash_old_members(const Bundle& bundle, util::Progress& progress) {
    constexpr std::uint64_t k_largest_on_demand = 256ULL << 20U;
    for (const auto& file : bundle.reader.index().snapshot.files) {
        const auto* member = file.size > k_largest_on_demand ? bundle.archive.find(file.sha256) : nullptr;
        if (member == nullptr || (member->is_complete() && member->is_seekable())) {
            continue;
        }
        util::Activity activity(progress, file.urls.at(0));
        try {
            const auto content = open_member(bundle, *member);
            content.checked->digests([&](std::uint64_t bytes) { activity.advance(bytes, member->size); });
            content.part(0, 1).prepare();
        } catch (const util::Error& error) {
            progress.warn(util::describe(error.about(file.urls.at(0) + " cannot be served")));
        }
    }
}

void InPlace::mount() {
    m_store.content.mount(shared_from_this());
    m_store.index.mount(m_snapshots);
}

util::Strings InPlace::slots() const {
    util::Strings slots;
    for (const auto& snapshot : m_snapshots) {
        slots.push_back(snapshot->slot());
    }
    return slots;
}

std::optional<store::Content> InPlace::open(const std::string& sha256, std::uint64_t size) {
    for (const auto& bundle : m_bundles) {
        if (const auto* member = bundle.archive.find(sha256); member != nullptr && member->size == size) {
            return open_member(bundle, *member);
        }
    }
    for (const auto& bundle : m_bundles) {
        if (bundle.reader.index().base.partial.contains(sha256) && !m_store.content.has_file(sha256)) {
            return open_patched(bundle, sha256, size);
        }
    }
    return std::nullopt;
}

store::Content InPlace::open_member(const Bundle& bundle, const Member& member) {
    // The content may be read after a reload has replaced these bundles.
    const auto self = weak_from_this().lock();
    auto bytes = member.is_seekable() ? bundle.archive.content_of(member)
                                      : util::lazy_slice(member.size, [this, self, &bundle, &member] {
                                            return unpack_member(bundle, member);
                                        });
    if (bytes.length != member.size) {
        throw util::Error(bundle.archive.describe_damage(member, {0, member.size}), {},
                          util::Error::Kind::permanent, util::Error::Cause::damaged);
    }
    const auto checked = std::make_shared<store::CheckedContent>(
        std::move(bytes), m_checks.of(bundle.reader.path().string() + member.sha256, member),
        m_unpacked.digests_file(member.sha256));
    if (member.is_seekable()) {
        checked->blame = {
            {}, k_damaged_remedy, [self, &bundle, &member](std::uint64_t offset, std::uint64_t length) {
                return bundle.archive.describe_damage(member, {offset, length});
            }};
    } else {
        checked->blame.remedy =
            "If `mirror verify` passes its bundle, `mirror gc` deletes the unpacked copy.";
    }
    return store::Content::of(checked, member.size, bundle.archive.stamp_of(member));
}

store::Content InPlace::open_patched(const Bundle& bundle, const std::string& sha256, std::uint64_t size) {
    const auto blob = store::PartialFiles(m_store).blob_of(sha256, size);
    const auto salvaged = store::BlobOpener().open(blob, store::Check::size);
    std::vector<util::FileSlice> slices;
    std::uint64_t end = 0;
    for (const auto& piece : bundle.reader.index().base.partial.at(sha256)) {
        slices.push_back(salvaged.part(end, piece.range.offset - end));
        slices.push_back(open_member(bundle, *bundle.archive.find(piece.sha256)));
        end = piece.range.end();
    }
    slices.push_back(salvaged.part(end));
    return store::Content::of(std::make_shared<store::CheckedContent>(util::join_slices(std::move(slices)),
                                                                      m_checks.of(blob.path, {sha256, size}),
                                                                      blob.digests_file),
                              size, salvaged.stamp);
}

util::FileSlice InPlace::unpack_member(const Bundle& bundle, const Member& member) {
    const std::scoped_lock lock(m_unpacking);
    if (!m_decoded.contains(member.sha256)) {
        const auto is_sound = [&](const util::Path& folder) {
            return util::size_on_disk(folder / "content") == member.size;
        };
        const auto fill = [&](const util::Path& folder) {
            store::save_chunk_digests(m_unpacked.digests_file(member.sha256),
                                      copy_out(bundle.archive, member, folder / "content"));
        };
        m_decoded[member.sha256] = m_unpacked.folder(member.sha256, is_sound, fill) / "content";
    }
    return util::FileSlice::open(m_decoded[member.sha256]);
}

std::vector<util::Path> InPlace::git_objects(const std::string& repository_key) {
    auto& repository = m_repositories.at(repository_key);
    const std::scoped_lock lock(repository.mutex);
    if (!repository.folders.empty()) {
        return repository.folders;
    }
    auto pending = repository.packs;
    const auto is_whole = [](const Packed& packed) {
        return !packed.bundle->reader.index().leaves_out_objects(packed.position);
    };
    std::vector<util::Path> folders;
    std::vector<git::Pack> base;
    const auto add = [&](const util::Path& objects) {
        folders.push_back(objects);
        for (auto& pack : git::packs_in(objects)) {
            const auto is_same = [&](const git::Pack& known) {
                return known.file.filename() == pack.file.filename();
            };
            if (std::ranges::none_of(base, is_same)) {
                base.push_back(std::move(pack));
            }
        }
    };
    if (const auto stored = m_store.content.git_objects(repository_key);
        std::stable_partition(pending.begin(), pending.end(), is_whole) != pending.end() &&
        fs::exists(stored)) {
        add(stored);
    }
    // A delta may have been named before the one that it needs.
    for (std::size_t failures = 0; !pending.empty();) {
        try {
            add(unpack_objects(pending.front(), base));
            pending.erase(pending.begin());
            failures = 0;
        } catch (const util::Error&) {
            if (is_whole(pending.front()) || ++failures == pending.size()) {
                throw;
            }
            std::ranges::rotate(pending, pending.begin() + 1);
        }
    }
    return repository.folders = folders;
}

util::Path InPlace::unpack_objects(const Packed& packed, const std::vector<git::Pack>& base) {
    const auto& bundle = *packed.bundle;
    const auto& index = bundle.reader.index();
    const auto& repository = index.snapshot.repositories.at(packed.position);
    const auto* member = bundle.archive.find(index.packs.at(packed.position));
    const auto is_sound = [&](const util::Path& folder) {
        const auto packs = git::packs_in(folder / "objects");
        return packs.size() == (member != nullptr ? 1 : 0) &&
               std::ranges::all_of(
                   packs, [](const auto& pack) { return store::try_is_sound(pack).value_or(false); });
    };
    const auto fill = [&](const util::Path& folder) {
        const auto pack = folder / "bundled.pack";
        try {
            if (member != nullptr) {
                copy_out(bundle.archive, *member, pack);
            }
        } catch (const util::Error& error) {
            throw error.cause() == util::Error::Cause::damaged
                ? error.about(repository.urls.at(0) + " is damaged")
                : error;
        }
        git::Repository staged(folder);
        unpack_repository(
            bundle.reader, packed.position, pack, [&](const std::string&) { return base; }, staged);
        fs::remove(staged.objects() / "info/alternates");
        fs::remove(pack);
    };
    // Git has checked the pack for just this history.
    const auto name =
        util::sha256_hex(index.packs[packed.position] + git::as_lines(repository.contents.tips()) +
                         git::as_lines(repository.contents.shallow, "shallow "));
    return m_unpacked.folder(name, is_sound, fill) / "objects";
}

} // namespace mirror::bundle
