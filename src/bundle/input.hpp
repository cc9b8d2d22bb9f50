#pragma once

#include "mirror/bundle/reader.hpp"
#include "mirror/util/digest.hpp"
#include "mirror/util/error.hpp"
#include "mirror/util/progress.hpp"
#include "parts.hpp"

namespace mirror::bundle {

/// The bytes of a bundle, from one file or from its parts in turn. Each part is checked as it ends.
class Input {
public:
    /// For Parts::all, throws if FILE.sha256 lists a part that is not there. Otherwise that file is ignored.
    Input(const util::Path& path, Parts parts);

    /// The file, or the first part.
    const util::Path& path() const { return m_path; }

    /// Returns 0 at the end. One read never spans two parts.
    std::size_t read(std::span<char> buffer);
    /// Throws, naming a part, unless the parts have room for a tar of this size.
    void expect(std::uint64_t size);
    /// Reads and checks the rest of the parts, if FILE.sha256 lists them.
    void check_rest(util::Progress& progress);

    /// Adds to `error`, which occurred somewhere after `offset`, the parts that may have caused it.
    util::Error locate(const util::Error& error, std::uint64_t offset);

private:
    bool is_split() const { return !m_sizes.empty(); }
    std::string name_of(std::size_t number) const;
    util::Error part_error(const std::string& message);
    bool finish_part();
    util::Error mismatch();

    util::Path m_path;
    util::Path m_whole;
    Sums m_sums;
    /// The sizes of the parts, up to the first one that is missing.
    std::vector<std::uint64_t> m_sizes;
    bool m_has_gap = false;
    std::size_t m_number = 1;
    util::File m_file;
    std::optional<util::Hasher> m_hasher;
    bool m_ended = false;
    bool m_is_located = false;
};

} // namespace mirror::bundle
