#include "tar_files.hpp"

namespace mirror::bundle {

TarFiles::TarFiles(std::vector<PartFile> files) : m_files(std::move(files)) {
    for (std::uint64_t end = 0; const auto& file : m_files) {
        m_ends.push_back(end += file.size);
    }
    // An open file stays the same, even if another is renamed over it.
    for (std::size_t number = 0; number < std::min(m_files.size(), k_most_open); ++number) {
        extent_at(m_ends[number] - m_files[number].size, 0);
    }
}

std::size_t TarFiles::number_at(std::uint64_t offset) const {
    const auto number = static_cast<std::size_t>(std::ranges::upper_bound(m_ends, offset) - m_ends.begin());
    return std::min(number, m_files.size() - 1);
}

util::Extent TarFiles::open_extent(std::uint64_t offset, std::uint64_t length) const {
    const auto number = number_at(offset);
    const std::scoped_lock lock(m_mutex);
    if (!m_open.contains(number)) {
        auto file = std::make_shared<const util::File>(util::File::open(m_files[number].path));
        if (m_open.size() == k_most_open) {
            m_open.clear();
        }
        m_open.emplace(number, std::move(file));
    }
    const auto left = m_ends[number] - std::min(offset, m_ends[number]);
    return {m_open.at(number), m_files[number].size - left, std::min(length, left)};
}

std::size_t TarFiles::read_at(std::uint64_t offset, std::span<char> buffer) const {
    try {
        const auto extent = open_extent(offset, buffer.size());
        return extent.file->read_at(extent.offset, buffer.first(extent.length));
    } catch (const util::Error& error) {
        if (util::is_shortage(error)) {
            throw;
        }
        // A bad sector, or a part that is gone.
        throw util::Error(error.what(), {}, util::Error::Kind::permanent, util::Error::Cause::damaged);
    }
}

std::optional<util::Extent> TarFiles::extent_at(std::uint64_t offset, std::uint64_t length) const {
    try {
        return open_extent(offset, length);
    } catch (const util::Error&) {
        return std::nullopt; // Reading will say why.
    }
}

} // namespace mirror::bundle
