#include "mirror/bundle/verify.hpp"

#include "base.hpp"
#include "mirror/bundle/archive.hpp"
#include "mirror/git/program.hpp"
#include "mirror/util/folder.hpp"

#include <fmt/core.h>

namespace mirror::bundle {
namespace {

/// What is wrong with members, by their SHA-256s.
using Problems = std::map<std::string, std::string>;

/// Checks the members that one pass did not get through, and finds where in each the damage lies.
void check_others(const Reader& reader, const std::set<const Member*>& intact, Problems& problems,
                  util::Progress& progress) {
    const Archive archive(reader);
    std::uint64_t total = 0;
    for (const auto& member : reader.index().members) {
        total += intact.contains(&member) ? 0 : member.stored_size;
    }
    util::Activity activity(progress, reader.path().string());
    std::uint64_t done = 0;
    for (const auto& member : reader.index().members) {
        if (!intact.contains(&member)) {
            auto copied = archive.copy(member, nullptr,
                                       [&](std::uint64_t bytes) { activity.advance(done += bytes, total); });
            if (!copied.gaps.empty()) {
                problems[member.sha256] = std::move(copied.problem);
            }
        }
    }
}

util::Error list_damage(const Reader& reader, const Problems& problems,
                        const std::optional<util::Error>& failure) {
    const auto urls = reader.index().urls_by_member();
    std::set<std::string> lines;
    for (const auto& [sha256, problem] : problems) {
        for (const auto& url : urls.at(sha256)) {
            if (const auto start = fmt::format("damaged in the content of {}: ", url);
                !failure || !util::contains(failure->what(), start)) {
                lines.insert(start + problem);
            }
        }
    }
    const auto list = util::join({lines.begin(), lines.end()}, "\n    ");
    if (failure) {
        return lines.empty()
                   ? *failure
                   : util::Error(fmt::format("{}\n    {}", failure->what(), list), failure->remedy());
    }
    return reader.blame(util::Error(
        lines.size() == 1 ? list : fmt::format("it is damaged in {} places:\n    {}", lines.size(), list)));
}

/// Copies the git packs to `folder`.
void check_members(Reader& reader, const util::Path& folder, util::Progress& progress) {
    const std::set<std::string> packs(reader.index().packs.begin(), reader.index().packs.end());
    std::set<const Member*> intact;
    Problems problems;
    const Reader::Handlers handlers = {
        [&](const Member& member) {
            return packs.contains(member.sha256) ? std::optional(folder / member.sha256) : std::nullopt;
        },
        [&](const Member& member, const auto&) { intact.insert(&member); },
        [&](const Member& member, const util::Error& error) { problems[member.sha256] = error.what(); }};
    std::optional<util::Error> failure;
    try {
        reader.read_members(handlers, progress);
    } catch (const util::Error& error) {
        if (error.kind() == util::Error::Kind::local && error.system_code() != EIO) {
            throw;
        }
        failure = error;
    }
    if ((failure || !problems.empty()) && Archive::can_open(reader.path())) {
        check_others(reader, intact, problems, progress);
    }
    if (failure || !problems.empty()) {
        throw list_damage(reader, problems, failure);
    }
}

} // namespace

Reader open_to_verify(const util::Path& path, const Trust& trust, util::Progress& progress) {
    try {
        return Reader(path, trust);
    } catch (const util::Error& failure) {
        const auto first = Reader::try_first_part(path, trust);
        if (!first) {
            throw;
        }
        Problems problems;
        check_others(*first, {}, problems, progress);
        throw list_damage(*first, problems, failure);
    }
}

void verify(Reader& reader, util::Progress& progress, const OnRepository& on_repository) {
    const auto& index = reader.index();
    if (!index.packs.empty()) {
        git::program(); // Fail now if git is missing, rather than after the long read.
    }
    const util::TempFolder folder;
    check_members(reader, folder.path(), progress);
    for (std::size_t position = 0; position < index.packs.size(); ++position) {
        if (const auto& repository = index.snapshot.repositories[position];
            !index.leaves_out_objects(position)) {
            const util::Activity activity(progress, repository.urls.at(0));
            git::Repository staged(folder.path() / std::to_string(position));
            unpack_repository(reader, position, folder.path() / index.packs[position], {}, staged);
            if (on_repository) {
                on_repository(staged, repository);
            }
        }
    }
}

} // namespace mirror::bundle
