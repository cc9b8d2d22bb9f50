#pragma once

#include "mirror/util/file.hpp"

#include <functional>
#include <map>
#include <optional>

namespace mirror::util {

/// Streams the bytes of the member that is being visited. Throws if they are damaged.
using CopyMember = std::function<void(const Sink&)>;

using VisitLink = std::function<void(std::string_view name, std::string_view target)>;

/// Visits the members of a tar or zip archive for as long as `visit` returns true. The name is empty for one
/// that cannot be decoded. Returns false if the content is not an archive, or breaks off. A tar is cut off at
/// `most_bytes`, since a crafted one may never end. With `visit_link`, symbolic links go there instead.
bool for_each_member(const FileSlice& content,
                     const std::function<bool(std::string_view name, const CopyMember&)>& visit,
                     std::uint64_t most_bytes = 1ULL << 30U, const VisitLink& visit_link = {});

/// The bytes of a member; nothing if it is damaged, or larger than the metadata of any package.
std::optional<std::string> text_of_member(const CopyMember& copy);

/// `text_of_member` for the first member whose name `is_wanted`. Returns nothing if there is no such member,
/// or if the content is not an archive.
std::optional<std::string> read_member(const FileSlice& content,
                                       const std::function<bool(std::string_view)>& is_wanted);

/// Writes a zip with these members, by their names.
void write_zip(const Path& path, const std::map<std::string, std::string>& members);

/// Decodes gzip, bzip2, xz or zstd, and passes anything else on as it is. Throws on damage.
void decompress(const FileSlice& content, const Sink& sink);
std::string compress_zstd(std::string_view bytes);

/// True if the content starts as a tar, zip, 7z or ar archive, or as a gzip, bzip2, xz or zstd stream, and
/// cannot be read to its end. It decodes all of the content.
bool is_cut_short(const FileSlice& content);

} // namespace mirror::util
