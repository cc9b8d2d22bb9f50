#pragma once

#include "mirror/util/digest.hpp"
#include "mirror/util/error.hpp"
#include "mirror/util/progress.hpp"
#include "parts.hpp"

namespace mirror::bundle {

/// The bytes of a bundle, from one file or from its parts in turn. Each part is checked as it ends.
class Input {
public:
    /// Throws if FILE.sha256 lists a part that is not there.
    explicit Input(const util::Path& path);

    /// The file, or the first part.
    const util::Path& path() const { return m_path; }

    /// Returns 0 at the end. One read never spans two parts.
    std::size_t read(std::span<char> buffer);
    /// Throws, naming a part, unless the parts have room for a tar of this size.
    void expect(std::uint64_t size);
    /// Reads what is left of the parts, if there are checksums to hold them to.
    void check_rest(util::Progress& progress);

    /// `error`, which was met somewhere after `offset`, with the parts that can have caused it.
    util::Error locate(const util::Error& error, std::uint64_t offset);

private:
    bool is_split() const { return !m_sizes.empty(); }
    std::string name_of(std::size_t number) const;
    util::Error fault(const std::string& message);
    bool finish_part();
    util::Error mismatch();

    util::Path m_path;
    util::Path m_whole;
    Sums m_sums;
    /// Of the parts up to the first gap.
    std::vector<std::uint64_t> m_sizes;
    bool m_has_gap = false;
    std::size_t m_number = 1;
    util::File m_file;
    std::optional<util::Hasher> m_hasher;
    bool m_ended = false;
    bool m_is_located = false;
};

} // namespace mirror::bundle
