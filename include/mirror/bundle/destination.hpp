#pragma once

#include "mirror/util/digest.hpp"
#include "mirror/util/folder.hpp"

#include <deque>
#include <map>

namespace mirror::bundle {

/// Where a bundle is written: FILE, or FILE.001, FILE.002, ... and FILE.sha256. No file appears or is deleted
/// before `commit`.
class Destination {
public:
    /// Opens the first file, so that a bad path shows at once.
    Destination(util::Path path, std::optional<std::uint64_t> part_size);

    /// Throws if a bundle of this size would need too many parts.
    void expect(std::uint64_t size) const;
    /// Throws unless its disk has that much room.
    void require_space(std::uint64_t size) const;
    void write(std::string_view bytes);
    /// Also deletes the files of an earlier bundle with this name, whether it was split or not.
    void commit();

    const util::Path& path() const { return m_path; }
    /// The folder of its files; the current one for a pipe.
    util::Path folder() const;
    std::uint64_t size() const { return m_size; }
    /// None unless it is split.
    std::vector<util::Path> parts() const;

private:
    void end_part();
    std::vector<util::Path> stale_files() const;

    util::Path m_path;
    std::optional<std::uint64_t> m_part_size;
    std::uint64_t m_size = 0;
    std::deque<util::AtomicFile> m_files;
    /// Writes to the last of those.
    util::Sink m_sink;
    util::Hasher m_hasher;
    std::map<std::size_t, std::string> m_sums;
};

} // namespace mirror::bundle
