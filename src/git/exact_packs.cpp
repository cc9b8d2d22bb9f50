#include "mirror/git/exact_packs.hpp"

#include "mirror/util/digest.hpp"

#include <utility>

namespace mirror::git {
namespace {

std::vector<Pack> packs_seen_by(const Repository& repository) {
    std::vector<Pack> packs;
    for (const auto& folder : repository.object_folders()) {
        util::append(packs, packs_in(folder));
    }
    return packs;
}

std::string note_for(const std::vector<Pack>& packs, const util::Strings& tips) {
    util::Strings checksums;
    for (const auto& pack : packs) {
        checksums.push_back(util::to_hex(pack.checksum()));
    }
    std::ranges::sort(checksums);
    return util::sha256_hex(as_lines(checksums, "pack ") + as_lines(tips)) + '\n';
}

} // namespace

util::Path exactness_note(const util::Path& objects) {
    return objects / "exact";
}

std::vector<Pack> exact_packs(const Repository& repository, const util::Strings& tips) {
    try {
        util::Strings notes;
        for (const auto& folder : repository.object_folders()) {
            if (auto note = util::try_read_file(exactness_note(folder))) {
                notes.push_back(std::move(*note));
            }
        }
        if (notes.empty() || !repository.shallow().empty()) {
            return {};
        }
        const auto packs = packs_seen_by(repository);
        return util::has(notes, note_for(packs, tips)) ? packs : std::vector<Pack>();
    } catch (const util::Error&) {
        return {}; // Git is asked instead, and names the damage.
    }
}

bool hold_exactly(const std::vector<Pack>& packs, const Reached& reached) {
    const auto holds_empty_tree = [](const Pack& pack) { return pack.holds(k_empty_tree_id); };
    if (reached.has_empty_tree && std::ranges::none_of(packs, holds_empty_tree)) {
        return false;
    }
    // All that was counted is in these packs, so equal counts leave no room for another object or for a copy.
    return objects_in(packs) == reached.count;
}

std::optional<std::string> prove_exact(const Repository& repository, const util::Strings& tips,
                                       const Reached& reached) {
    if (!repository.shallow().empty() ||
        std::ranges::any_of(repository.object_folders(), has_loose_objects)) {
        return std::nullopt;
    }
    const auto packs = packs_seen_by(repository);
    return hold_exactly(packs, reached) ? std::optional(note_for(packs, tips)) : std::nullopt;
}

void check_and_note(Repository& repository, const Contents& contents) {
    const auto tips = contents.tips();
    repository.set_shallow(contents.shallow);
    if (!exact_packs(repository, tips).empty()) {
        check_commits(repository, contents);
    } else if (const auto note = prove_exact(repository, tips, check_complete(repository, contents))) {
        util::write_file(exactness_note(repository.objects()), *note);
    }
}

} // namespace mirror::git
