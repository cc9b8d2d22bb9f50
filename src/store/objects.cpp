#include "mirror/store/objects.hpp"

#include "layout.hpp"
#include "mirror/git/history.hpp"
#include "mirror/util/folder.hpp"

namespace mirror::store {

std::optional<bool> try_is_sound(const git::Pack& pack) {
    try {
        return pack.is_sound();
    } catch (const util::Error& error) {
        if (util::is_shortage(error)) {
            throw;
        }
        return std::nullopt;
    }
}

SortedPacks sort_packs(const util::Path& objects) {
    SortedPacks packs;
    for (const auto& pack : git::packs_in(objects)) {
        (pack.is_sound() ? packs.sound : packs.damaged).push_back(pack);
    }
    return packs;
}

void publish_packs(const Layout& layout, const std::vector<git::Pack>& packs, const util::Path& objects) {
    const auto folder = objects / "pack";
    layout.make_folder(folder);
    for (const auto& pack : packs) {
        // Git finds a pack by its index, so that comes second.
        for (const auto& file : {pack.file, pack.index()}) {
            layout.publish(file, folder / file.filename());
        }
    }
    // The parents too, since whoever made them may have died before syncing them.
    for (const auto& changed : {folder, objects, objects.parent_path()}) {
        util::sync_path(changed);
    }
}

void delete_pack(const git::Pack& pack) {
    fs::remove(pack.index());
    fs::remove(pack.file);
}

void set_aside(const git::Pack& pack) {
    fs::rename(pack.index(), pack.index().replace_extension(".damaged"));
}

std::vector<git::Pack> salvage(const util::Path& objects, const git::Contents& contents,
                               const util::Path& folder) {
    git::Repository repository(folder);
    repository.borrow(std::vector{objects});
    repository.set_shallow(contents.shallow);
    try {
        return git::write_packs(repository, contents.tips(), git::Borrowed::include, folder / "saved");
    } catch (const util::Error&) {
        return {};
    }
}

std::optional<std::string> history_damage(const std::vector<git::Pack>& packs, const git::Contents& contents,
                                          const util::Path& scratch) {
    const util::TempFolder folder(scratch);
    git::Repository repository(folder.path());
    repository.borrow(packs);
    try {
        git::check_complete(repository, contents);
    } catch (const util::Error& error) {
        if (error.kind() == util::Error::Kind::local) {
            throw;
        }
        return error.what();
    }
    return std::nullopt;
}

} // namespace mirror::store
