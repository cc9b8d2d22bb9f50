#include "mirror/scan/tree.hpp"

#include "mirror/util/error.hpp"

#include <fmt/core.h>

namespace mirror::scan {

Tree Tree::of_folder(const util::Path& folder) {
    if (!fs::is_directory(folder)) {
        throw util::Error(
            fmt::format("{} is not a folder", folder.string()),
            "Give the top of a source tree. For a repository's URL, use `mirror pack URL --scan`.");
    }
    Tree tree{{}, [folder](const std::string& path) { return util::read_file(folder / path); }};
    const auto add = [&](const fs::Entry& entry) {
        if (entry.path().filename() == ".git") {
            return false;
        }
        if (entry.is_symlink()) {
            tree.links[entry.path().lexically_relative(folder)] = fs::read_symlink(entry.path());
        } else if (entry.is_regular_file()) {
            auto& paths = entry.file_size() <= k_largest_source ? tree.paths : tree.too_large;
            paths.insert(entry.path().lexically_relative(folder));
        }
        return true;
    };
    fs::walk(folder, add, fs::Unreadable::skip);
    return tree;
}

std::string join_paths(std::string_view folder, std::string_view relative) {
    const std::string joined = (util::Path(folder) / relative / "").lexically_normal().parent_path();
    return joined == "." ? "" : joined;
}

std::string folder_of(std::string_view path) {
    return util::Path(path).parent_path();
}

} // namespace mirror::scan
