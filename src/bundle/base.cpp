#include "base.hpp"

#include "mirror/git/exact_packs.hpp"
#include "mirror/git/history.hpp"
#include "mirror/store/partial_files.hpp"
#include "mirror/util/folder.hpp"

#include <fmt/core.h>

namespace mirror::bundle {

util::Error lacks_base(const Reader& reader, const util::Strings& missing) {
    const auto& names = reader.index().base.snapshots;
    return util::Error(
        fmt::format("{} is a delta, and the store lacks what it leaves out:{}", reader.path().string(),
                    util::list_briefly(missing)),
        fmt::format("Import its base first{}, or name that bundle too. Or pack again with --since "
                    "and what `mirror inventory -o FILE` writes here.",
                    names.empty() ? "" : fmt::format(" ({})", util::join(names, ", "))));
}

util::Strings BaseFinder::missing(const Index& index, const std::vector<const Index*>& to_come) {
    if (!index.is_delta()) {
        return {};
    }
    std::set<std::string> coming_files;
    std::set<std::string> coming_repositories;
    for (const auto* other : to_come) {
        for (const auto& member : other->members) {
            coming_files.insert(member.sha256);
        }
        for (const auto& partial : other->base.partial) {
            coming_files.insert(partial.first);
        }
        for (const auto& repository : other->snapshot.repositories) {
            coming_repositories.insert(repository.key());
        }
    }

    util::Strings lines;
    for (const auto& based : index.base.repositories) {
        const auto& repository = index.snapshot.repositories.at(based.first);
        if (coming_repositories.contains(repository.key())) {
            continue;
        }
        if (const auto problem = missing_objects(index, based.first)) {
            lines.push_back(fmt::format("{}: {}", repository.urls.at(0), *problem));
        }
    }
    for (const auto& file : index.snapshot.files) {
        if (!index.leaves_out(file) || coming_files.contains(file.sha256) ||
            m_sound_files.contains(file.sha256)) {
            continue;
        }
        const auto damage = m_store.content.damage_to(file.sha256, file.size, m_depth);
        if (!damage) {
            m_sound_files.insert(file.sha256);
        } else if (!index.base.partial.contains(file.sha256)) {
            lines.push_back(fmt::format("{}: {}", file.urls.at(0), *damage));
        } else if (store::blob_damage(store::PartialFiles(m_store).blob_of(file.sha256, file.size),
                                      store::Check::size)) {
            lines.push_back(fmt::format("{}: what was salvaged of it is not in the store", file.urls.at(0)));
        }
    }
    return lines;
}

std::optional<std::string> BaseFinder::missing_objects(const Index& index, std::size_t position) {
    const auto& repository = index.snapshot.repositories.at(position);
    const bool needs_all = index.packs.at(position).empty();
    const auto needed = needs_all ? repository.contents.tips() : index.base.repositories.at(position);
    const util::TempFolder folder(m_scratch);
    git::Repository view(folder.path());
    view.borrow(m_packs(repository.key()));
    view.set_shallow(repository.contents.shallow);
    if (const auto id = git::first_missing(view, needed)) {
        return fmt::format("the git object {} is missing or damaged", *id);
    }
    try {
        // If the delta has a pack, it may bring these commits' parents, so do not walk to them.
        view.run({"rev-list", "--objects", "--quiet", needs_all ? "--do-walk" : "--no-walk", "--stdin"},
                 git::as_lines(needed));
    } catch (const util::Error& error) {
        if (error.kind() == util::Error::Kind::local) {
            throw;
        }
        return fmt::format("some of its history is missing or damaged ({})", error.what());
    }
    return std::nullopt;
}

void BaseFinder::require_available(const std::vector<Reader*>& readers) {
    for (const auto* reader : readers) {
        std::vector<const Index*> others;
        for (const auto* other : readers) {
            if (other != reader) {
                others.push_back(&other->index());
            }
        }
        if (const auto lines = missing(reader->index(), others); !lines.empty()) {
            throw lacks_base(*reader, lines);
        }
    }
}

void unpack_repository(const Reader& reader, std::size_t position, const util::Path& pack,
                       const BasePacks& base, git::Repository& staged) {
    const auto& index = reader.index();
    const auto& repository = index.snapshot.repositories.at(position);
    const bool needs_base = index.leaves_out_objects(position);
    try {
        if (!needs_base) {
            staged.add_pack(pack);
        } else {
            staged.borrow(base(repository.key()));
            if (!index.packs[position].empty()) {
                staged.add_thin_pack(pack);
            }
        }
        git::check_and_note(staged, repository.contents);
    } catch (const util::Error& error) {
        if (needs_base && error.kind() != util::Error::Kind::local) {
            throw lacks_base(reader, {fmt::format("{}: {}", repository.urls.at(0), error.what())});
        }
        throw reader.blame(error.about(repository.urls.at(0)));
    }
}

} // namespace mirror::bundle
