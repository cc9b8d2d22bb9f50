#include "base.hpp"

#include "mirror/git/history.hpp"
#include "mirror/store/blobs.hpp"

#include <fmt/core.h>

namespace mirror::bundle {

void BaseFinder::note_staged(const Index& index) {
    for (const auto& file : index.snapshot.files) {
        m_sound_files.insert(file.sha256);
    }
}

util::Strings BaseFinder::missing(const Index& index, const std::vector<const Index*>& to_come) {
    std::set<std::string> coming_files;
    std::set<std::string> coming_repositories;
    for (const auto* other : to_come) {
        for (const auto& member : other->members) {
            coming_files.insert(member.sha256);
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
        if (const auto damage = m_store.content.damage_to(file.sha256, file.size, store::Check::digest)) {
            lines.push_back(fmt::format("{}: {}", file.urls.at(0), *damage));
        } else {
            m_sound_files.insert(file.sha256);
        }
    }
    return lines;
}

std::optional<std::string> BaseFinder::missing_objects(const Index& index, std::size_t position) {
    const auto& repository = index.snapshot.repositories.at(position);
    const bool needs_all = index.packs.at(position).empty();
    const auto needed = needs_all ? repository.contents.tips() : index.base.repositories.at(position);
    const util::TempFolder folder(m_insertion.scratch());
    git::Repository view(folder.path());
    view.borrow(m_insertion.usable_packs(repository.key()));
    view.set_shallow(repository.contents.shallow);
    const auto present = git::object_types(view, needed);
    for (const auto& id : needed) {
        if (!present.contains(id)) {
            return fmt::format("the git object {} is missing or damaged", id);
        }
    }
    try {
        // A pack may bring the parents of a commit that is held.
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

util::Error lacks_base(const Reader& reader, const util::Strings& missing) {
    constexpr std::size_t k_most_listed = 10;
    auto message =
        fmt::format("{} is a delta, and the store lacks what it leaves out:", reader.path().string());
    for (std::size_t i = 0; i < std::min(missing.size(), k_most_listed); ++i) {
        message += fmt::format("\n    {}", missing[i]);
    }
    if (missing.size() > k_most_listed) {
        message += fmt::format("\n    and {} more", missing.size() - k_most_listed);
    }
    const auto& names = reader.index().base.snapshots;
    return util::Error(
        message, fmt::format("Import its base first{}, or name that bundle too. Or pack again with --since "
                             "and what `mirror inventory -o FILE` writes here.",
                             names.empty() ? "" : fmt::format(" ({})", util::join(names, ", "))));
}

} // namespace mirror::bundle
