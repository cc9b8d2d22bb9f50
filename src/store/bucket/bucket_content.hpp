#pragma once

#include "transfer.hpp"

namespace mirror::bucket {

/// One reader of a body in the bucket. It asks for nothing until it is first read.
class BucketContent : public store::CheckedReadable, util::Immovable {
public:
    /// Returns the transfer that the interest has joined.
    using Join = std::function<std::shared_ptr<Transfer>(Transfer::Interest&)>;

    BucketContent(std::uint64_t size, Join join) : m_size(size), m_join(std::move(join)) {}
    ~BucketContent() override;

    std::size_t read_at(std::uint64_t offset, std::span<char> buffer) const override;
    std::optional<util::Extent> extent_at(std::uint64_t offset, std::uint64_t length) const override;
    bool prepare(std::uint64_t offset, std::uint64_t length) const override;
    void check_ahead(std::uint64_t offset, std::uint64_t length) const override;
    const util::ChunkDigests& digests(const OnProgress& on_progress) const override;

private:
    std::string own_chunk(std::uint64_t number) const override;
    Transfer& transfer() const;
    util::FileSlice wait_for(std::uint64_t chunk) const;

    std::uint64_t m_size;
    Join m_join;
    /// Only the transfer uses it.
    mutable Transfer::Interest m_interest;
    mutable std::mutex m_mutex;
    mutable std::shared_ptr<Transfer> m_transfer;
    /// Where the reader has said that it will stop, in chunks; 0 if it has not.
    mutable std::atomic<std::uint64_t> m_end = 0;
};

} // namespace mirror::bucket
