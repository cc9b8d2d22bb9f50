#include "site_packages.hpp"

#include "mirror/util/archive.hpp"
#include "mirror/util/folder.hpp"

namespace mirror::ecosystems::conda {
namespace {

/// Not that of a project which another one vendors.
bool is_project_metadata(std::string_view path) {
    const auto inside = util::cut(util::cut(path, "site-packages/").after, "/");
    return inside.before.ends_with(".dist-info") && inside.after == "METADATA";
}

/// A .conda file is a zip, with its files in an archive of their own.
util::Strings metadata_in(const util::FileSlice& archive, const util::Path& scratch, bool is_outer) {
    util::Strings found;
    util::for_each_member(archive, [&](std::string_view name, const util::CopyMember& copy) {
        if (is_outer && name.starts_with("pkg-") && name.ends_with(".tar.zst")) {
            const util::TempFolder folder(scratch);
            auto inner = util::File::create(folder.path() / "files");
            copy(inner.sink());
            found = metadata_in(util::FileSlice::whole(std::move(inner)), scratch, false);
            return false;
        }
        if (const auto text = is_project_metadata(name) ? util::text_of_member(copy) : std::nullopt) {
            found.emplace_back(util::cut(*text, "\n\n").before);
        }
        return true;
    });
    return found;
}

bool needs_python(const PinnedFile& file) {
    return file.package && file.package->attributes.contains("depends") &&
           util::contains(file.package->attributes.at("depends"), "\"python");
}

} // namespace

util::Strings read_site_packages(const std::vector<PinnedFile>& packages, PackContext& context) {
    std::vector<util::Strings> found(packages.size());
    context.jobs.for_each(packages.size(), [&](std::size_t i) {
        if (const auto& file = packages[i]; needs_python(file)) {
            context.attempt(file, file.urls.at(0).filename(),
                            [&] { found[i] = metadata_in(context.fetch(file), context.scratch(), true); });
        }
    });
    util::Strings all;
    for (auto& texts : found) {
        std::ranges::move(texts, std::back_inserter(all));
    }
    return all;
}

} // namespace mirror::ecosystems::conda
