#pragma once

#include "parts.hpp"

#include <mutex>

namespace mirror::bundle {

/// A bundle's file, or its parts, as one range of bytes. Only a few are open at a time.
class TarFiles final : public util::Readable {
public:
    explicit TarFiles(std::vector<PartFile> files);

    std::uint64_t size() const { return m_ends.back(); }
    /// The file that has this byte, or else the last.
    const util::Path& path_at(std::uint64_t offset) const { return m_files[number_at(offset)].path; }

    std::size_t read_at(std::uint64_t offset, std::span<char> buffer) const override;
    std::optional<util::Extent> extent_at(std::uint64_t offset, std::uint64_t length) const override;

private:
    static constexpr std::size_t k_most_open = 16;

    std::size_t number_at(std::uint64_t offset) const;
    util::Extent open_extent(std::uint64_t offset, std::uint64_t length) const;

    std::vector<PartFile> m_files;
    std::vector<std::uint64_t> m_ends;
    mutable std::mutex m_mutex;
    mutable std::map<std::size_t, std::shared_ptr<const util::File>> m_open;
};

} // namespace mirror::bundle
