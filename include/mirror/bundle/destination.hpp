#pragma once

#include "mirror/util/atomic_file.hpp"
#include "mirror/util/digest.hpp"

#include <deque>

namespace mirror::bundle {

/// Where a bundle is written: FILE, or FILE.001, FILE.002, ... and FILE.sha256. Nothing appears, and nothing
/// old goes, before `commit`.
class Destination {
public:
    /// Opens the first file, so that a bad path shows at once.
    Destination(util::Path path, std::optional<std::uint64_t> part_size);

    /// Throws if that would take too many parts.
    void expect(std::uint64_t size) const;
    void write(std::string_view bytes);
    /// Also deletes what an earlier bundle of this name left, in either form.
    void commit();

    const util::Path& path() const { return m_path; }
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
    util::Hasher m_hasher;
    std::map<std::size_t, std::string> m_sums;
};

} // namespace mirror::bundle
