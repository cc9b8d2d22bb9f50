#pragma once

#include "mirror/ecosystems/pack_context.hpp"

namespace mirror::ecosystems {

/// The folder that holds a scanned lock and its neighbours, at their paths in the tree.
struct TreeCopy {
    /// Absolute and normal. Empty for a lock of the user's own.
    util::Path top;

    /// Judges by the text alone, since the copy has no links. `path` must be normal.
    bool contains(const util::Path& path) const;
    /// `text`, with each path in the copy given from the tree's top.
    std::string shown(const std::string& text) const;
    util::Error shown(const util::Error& error) const;
};

/// A lock file, or a project's declared requirements, with the keys of the entry that names it.
struct LockFile : model::Entry {
    util::Path path;
    /// UTF-8, with "\n" line breaks.
    std::string text;
    /// The Python versions that the entry names.
    util::Strings python;
    /// If set, messages show this in the place of the path.
    std::string label{};
    TreeCopy copy{};

    std::string name() const { return label.empty() ? path.string() : label; }
    util::Path folder() const { return path.parent_path(); }
    /// The entry's keys, for something at another FILE:LINE.
    model::Entry entry_at(std::string place) const;
    /// `place` is FILE:LINE, and `writer` the program that makes such files.
    static util::Error unknown_version(const std::string& place, std::string_view found,
                                       std::string_view known, std::string_view writer);
};

/// A kind of file that `mirror pack` takes as a target, and a [[lock]] entry as its path.
struct LockFormat {
    /// Globs for the names that `mirror pack FOLDER` looks for, between spaces.
    std::string_view usual_names{};
    /// The same, for the further names that it may have when the user names it.
    std::string_view other_names{};
    /// If set, the text must pass this too.
    bool (*has_text)(std::string_view) = nullptr;
    /// What it describes, between spaces. Of a folder's files for one thing, only those of the best rank
    /// count.
    std::string_view covers{};
    enum class Rank { lock, requirements, project } rank = Rank::lock;
    /// Throws, or reports to `PackContext::fail`.
    std::vector<PinnedFile> (*resolve)(const LockFile&, PackContext&) = nullptr;
    /// Whether `resolve` may open `path`, for the lock with this text in the same tree. Null if it opens
    /// none.
    bool (*may_read)(const util::Path& path, const util::Path& lock, std::string_view text) = nullptr;
};

/// Reads a text file that a project has saved in any usual way. Throws if it is too large to be a lock file.
std::string read_project_file(const util::Path& path);

/// Puts the environment's value in the place of each ${NAME}. Throws an Error about `where` if it has none,
/// or if the text is not the user's own.
std::string with_variables(std::string_view text, const std::string& where, model::Access access);

/// The pin in "sha256:HEX" or "sha256=HEX"; none for empty text. Throws an Error about `where` for other
/// text.
util::Digests parse_pin(std::string_view text, const std::string& where);
/// Throws an Error about `where` unless `text` is an http or https URL.
util::Url parse_download_url(std::string_view text, const std::string& where);
/// An entry for the repository at `url`, in which a plain clone checks out `commit`. `ref` is the branch or
/// tag that a client may ask for. Either may be empty.
model::GitEntry locked_repository(const model::Entry& entry, std::string_view url, const std::string& commit,
                                  const std::string& ref = {});

} // namespace mirror::ecosystems
