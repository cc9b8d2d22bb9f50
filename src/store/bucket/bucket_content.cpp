#include "bucket_content.hpp"

namespace mirror::bucket {

BucketContent::~BucketContent() {
    if (m_transfer) {
        m_transfer->leave(m_interest);
    }
}

Transfer& BucketContent::transfer() const {
    const std::scoped_lock lock(m_mutex);
    m_transfer = m_transfer ? m_transfer : m_join(m_interest);
    return *m_transfer;
}

util::FileSlice BucketContent::wait_for(std::uint64_t chunk) const {
    // A reader that has not said where it will stop is taken to go on as far again as it has come.
    const auto guess = std::min(chunk + 1 + std::min<std::uint64_t>(chunk, 64), util::chunk_count(m_size));
    const std::uint64_t end = m_end;
    util::FileSlice bytes;
    naming_damage([&] { bytes = transfer().wait_for(m_interest, chunk, end > chunk ? end : guess); });
    return bytes;
}

std::string BucketContent::own_chunk(std::uint64_t number) const {
    return wait_for(number).read();
}

std::size_t BucketContent::read_at(std::uint64_t offset, std::span<char> buffer) const {
    return offset < m_size
               ? wait_for(offset / util::k_chunk_size).read_at(offset % util::k_chunk_size, buffer)
               : 0;
}

std::optional<util::Extent> BucketContent::extent_at(std::uint64_t offset, std::uint64_t length) const {
    const std::unique_lock lock(m_mutex, std::try_to_lock);
    return lock && m_transfer ? m_transfer->extent_at(offset, length) : std::nullopt;
}

bool BucketContent::prepare(std::uint64_t offset, std::uint64_t length) const {
    m_end = std::max(m_end.load(), util::chunk_count(offset + length));
    return length == 0 || wait_for(offset / util::k_chunk_size).first_extent().has_value();
}

void BucketContent::check_ahead(std::uint64_t offset, std::uint64_t length) const {
    if (const auto known = transfer().damaged_chunk();
        known && *known >= offset / util::k_chunk_size && *known * util::k_chunk_size < offset + length) {
        prepare(*known * util::k_chunk_size, 1);
    }
    prepare(offset, length);
}

const util::ChunkDigests& BucketContent::digests(const OnProgress& /*on_progress*/) const {
    naming_damage([this] { transfer().digests(); });
    return transfer().digests();
}

} // namespace mirror::bucket
