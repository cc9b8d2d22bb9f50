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

std::vector<store::Content> InPlace::copies_of(const std::string& sha256, std::uint64_t size) {
    std::vector<store::Content> copies;
    for (const auto& bundle : m_bundles) {
        if (const auto* member = bundle.archive.find(sha256); member != nullptr && member->size == size) {
            copies.push_back(open_member(bundle, *member));
        }
    }
    for (const auto& bundle : m_bundles) {
        if (copies.empty() && bundle.reader.index().base.partial.contains(sha256) &&
            !m_store.content.has_file(sha256)) {
            copies.push_back(open_patched(bundle, sha256, size));
        }
    }
    return copies;
}

store::Content InPlace::open_member(const Bundle& bundle, const Member& member) {
    if (!member.is_seekable()) {
        const auto checked = open_unpacked(bundle, member, store::Check::size);
        checked->add_spare(open_unpacked(bundle, member, store::Check::digest));
        return store::Content::of(checked, member.size, bundle.archive.stamp_of(member));
    }
    auto bytes = bundle.archive.content_of(member);
    if (bytes.length != member.size) {
        throw util::Error(bundle.archive.describe_damage(member, {0, member.size}), {},
                          util::Error::Kind::permanent, util::Error::Cause::damaged);
    }
    const auto checked = std::make_shared<store::CheckedContent>(
        std::move(bytes), m_checks.of(bundle.reader.path().string() + member.sha256, member),
        m_unpacked.digests_file(member.sha256));
    // The content may be read after a reload has replaced these bundles.
    checked->blame = {
        {},
        k_damaged_remedy,
        [self = weak_from_this().lock(), &bundle, &member](std::uint64_t offset, std::uint64_t length) {
            return bundle.archive.describe_damage(member, {offset, length});
        }};
    return store::Content::of(checked, member.size, bundle.archive.stamp_of(member));
}

std::shared_ptr<store::CheckedContent> InPlace::open_unpacked(const Bundle& bundle, const Member& member,
                                                              store::Check check) {
    const auto unpack = [this, self = weak_from_this().lock(), &bundle, &member, check] {
        return unpack_member(bundle, member, check);
    };
    auto checked = std::make_shared<store::CheckedContent>(
        util::lazy_slice(member.size, unpack),
        m_checks.of(bundle.reader.path().string() + member.sha256, member),
        m_unpacked.digests_file(member.sha256));
    checked->blame.remedy = "If `mirror verify` passes its bundle, run it again.";
    return checked;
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

InPlace::Unpacking::Folders InPlace::Unpacking::get(const std::function<Folders()>& unpack) {
    const std::scoped_lock lock(m_mutex);
    const auto start = std::chrono::steady_clock::now();
    if (m_failure && start < m_next_try) {
        throw util::Error(*m_failure);
    }
    try {
        return m_folders.empty() ? m_folders = unpack() : m_folders;
    } catch (const util::Error& error) {
        const auto end = std::chrono::steady_clock::now();
        m_failure = error;
        m_next_try = end + (end - start);
        throw;
    }
}

util::FileSlice InPlace::unpack_member(const Bundle& bundle, const Member& member, store::Check check) {
    const auto is_sound = [&](const util::Path& folder) {
        return !store::blob_damage({folder / "content", member.sha256, member.size, {}}, check);
    };
    const auto fill = [&](const util::Path& folder) {
        store::save_chunk_digests(m_unpacked.digests_file(member.sha256),
                                  copy_out(bundle.archive, member, folder / "content"));
    };
    std::unique_lock lock(m_mutex);
    auto& unpacking = m_decoded[{&member, check}];
    lock.unlock();
    const auto folders =
        unpacking.get([&] { return std::vector{m_unpacked.folder(member.sha256, is_sound, fill)}; });
    return util::FileSlice::open(folders.at(0) / "content");
}

std::vector<util::Path> InPlace::git_objects(const std::string& repository_key) {
    auto& repository = m_repositories.at(repository_key);
    return repository.unpacking.get([&] { return unpack_all_objects(repository_key, repository.packs); });
}

InPlace::Unpacking::Folders InPlace::unpack_all_objects(const std::string& repository_key,
                                                        std::vector<Packed> pending) {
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
    if (std::stable_partition(pending.begin(), pending.end(), is_whole) != pending.end()) {
        if (const auto stored = m_store.content.git_objects(repository_key); fs::exists(stored)) {
            add(stored);
        }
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
            std::rotate(pending.begin(), pending.begin() + 1, pending.end());
        }
    }
    return folders;
}

util::Path InPlace::unpack_objects(const Packed& packed, const std::vector<git::Pack>& base) {
    const auto& bundle = *packed.bundle;
    const auto& index = bundle.reader.index();
    const auto& repository = index.snapshot.repositories.at(packed.position);
    const auto* member = bundle.archive.find(index.packs.at(packed.position));
    const auto is_sound = [&](const util::Path& folder) {
        const auto packs = git::packs_in(folder / "objects");
        return packs.size() == (member != nullptr ? 1 : 0) &&
               std::ranges::all_of(packs,
                                   [](const auto& pack) { return pack.try_is_sound().value_or(false); });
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
