#include "extract.hpp"

#include "base.hpp"
#include "mirror/git/history.hpp"
#include "mirror/git/program.hpp"

#include <fmt/core.h>

namespace mirror::bundle {
namespace {

void add_whole_pack(git::Repository& staged, const util::Path& member) {
    // Two repositories, or a file, may have the same bytes, so the pack is linked rather than moved.
    const auto pack = staged.path() / "received.pack";
    fs::link_or_copy(member, pack);
    staged.add_pack(pack);
}

} // namespace

void extract(Reader& reader, const util::Path& folder, const Extraction& extraction,
             util::Progress& progress) {
    const auto& index = reader.index();
    if (!index.packs.empty()) {
        git::program(); // Its absence should show before the long read, not after.
    }
    reader.read_members(
        [&](const Member& member) {
            const bool keep =
                (extraction.wanted && extraction.wanted(member)) || util::has(index.packs, member.sha256);
            return keep ? std::optional(folder / member.sha256) : std::nullopt;
        },
        progress);

    for (std::size_t i = 0; i < index.packs.size(); ++i) {
        const auto& repository = index.snapshot.repositories[i];
        const bool needs_base = index.leaves_out_objects(i);
        if (needs_base && !extraction.base_packs) {
            continue;
        }
        const util::Activity activity(progress, repository.urls.at(0));
        git::Repository staged(folder / std::to_string(i));
        try {
            if (!needs_base) {
                add_whole_pack(staged, folder / index.packs[i]);
            } else {
                staged.borrow(extraction.base_packs(repository));
                if (!index.packs[i].empty()) {
                    staged.add_thin_pack(folder / index.packs[i]);
                }
            }
            git::check_complete(staged, repository.contents);
        } catch (const util::Error& error) {
            if (needs_base && error.kind() != util::Error::Kind::local) {
                throw lacks_base(reader, {fmt::format("{}: {}", repository.urls.at(0), error.what())});
            }
            throw reader.blame(error.about(repository.urls.at(0)));
        }
        if (extraction.on_repository) {
            extraction.on_repository(staged, repository);
        }
    }
}

} // namespace mirror::bundle
