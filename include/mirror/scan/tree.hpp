#pragma once

#include "mirror/util/file.hpp"
#include "mirror/util/text.hpp"

#include <map>
#include <set>

namespace mirror::scan {

/// Larger files are assumed to be generated, and are not read.
constexpr std::uint64_t k_largest_source = 4ULL << 20U;

/// The regular files of a source tree, by their paths from its top.
struct Tree {
    std::set<std::string> paths;
    /// The bytes of one of `paths`. Throws an Error if the file cannot be read.
    std::function<std::string(const std::string&)> read;
    /// The files that are left out of `paths` because of their size.
    std::set<std::string> too_large{};
    /// Where each symbolic link points. Only one that leads to `paths` is followed.
    std::map<std::string, std::string> links{};
    /// Its submodules are a part of it, as far as they are wanted.
    bool has_submodules = false;
    /// The one folder that an archive had its files in. `paths` are from there.
    std::string top{};

    /// Nothing outside the folder is read.
    static Tree of_folder(const util::Path& folder);
    /// Keeps the likely sources in a new file at `spool`. Other content gives a tree of one file, called
    /// `name`. Throws for an archive that is damaged or too large. It holds no file open.
    static Tree of_download(const std::string& name, const std::function<util::FileSlice()>& open,
                            const util::Path& spool);
};

/// `relative` as seen from `folder`, without dot segments. Both may be empty, for the top.
std::string join_paths(std::string_view folder, std::string_view relative);
std::string folder_of(std::string_view path);

} // namespace mirror::scan
