#include "mirror/git/upkeep.hpp"

#include "mirror/git/history.hpp"
#include "mirror/git/program.hpp"
#include "mirror/util/folder.hpp"

#include <algorithm>

namespace mirror::git {
namespace {

std::string run_until_stopped(const Repository& repository, const util::Strings& arguments,
                              std::string_view input, const std::stop_token& stop) {
    auto outcome = util::run(repository.command(arguments), {.input = input, .stop = stop});
    if (outcome.status != 0) {
        throw util::Error(failure_reason(outcome));
    }
    return std::move(outcome.output);
}

} // namespace

void reset_to(Repository& repository, const Contents& contents) {
    fs::remove_all(repository.path() / "refs");
    fs::create_directory(repository.path() / "refs");
    repository.remove_debris();
    repository.set_refs(contents.refs);
    repository.set_shallow(contents.shallow);
}

void repack(Repository& repository, const Contents& contents, const std::stop_token& stop) {
    reset_to(repository, contents);
    const auto packs = repository.objects() / "pack";
    // What a forced push has orphaned stays for an hour as loose objects, for the clones that are still
    // reading it.
    const auto names = util::words(run_until_stopped(
        repository,
        {"-c", version_at_least(2, 36) ? "core.fsync=loose-object" : "core.fsyncObjectFiles=true",
         "pack-objects", "--quiet", "--all", "--delta-base-offset", "--write-bitmap-index",
         "--unpack-unreachable=1.hour.ago", packs / "pack"},
        as_lines(contents.tips()), stop));
    for (const auto& entry : util::entries_of(repository.objects())) {
        util::sync_path(entry);
    }
    util::sync_path(repository.objects());

    // Git can fail to read a ref or an object and carry on, so the new pack must first prove to be enough.
    std::vector<Pack> fresh;
    fresh.reserve(names.size());
    for (const auto& name : names) {
        fresh.push_back({packs / ("pack-" + name + ".pack")});
    }
    Repository alone(repository.path() / "tmp_trial"); // Debris by its name.
    alone.borrow(fresh);
    check_complete(alone, contents);
    fs::remove_all(alone.path());

    for (const auto& file : util::entries_of(packs)) {
        if (std::none_of(fresh.begin(), fresh.end(),
                         [&](const auto& pack) { return pack.file.stem() == file.stem(); })) {
            fs::remove(file);
        }
    }
    run_until_stopped(repository, {"prune", "--expire=1.hour.ago"}, {}, stop);
}

} // namespace mirror::git
