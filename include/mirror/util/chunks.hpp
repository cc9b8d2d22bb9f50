#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

struct SHA256state_st;

// A file's chunk digests are the states of its SHA-256 between one chunk and the next. So they come free with
// that digest, any chunk can be checked alone, and if every chunk passes then so does the whole file.

#include <algorithm>
#include <vector>

namespace mirror::util {

constexpr std::uint64_t k_chunk_size = 1ULL << 20U;

/// An empty file has one chunk too.
constexpr std::uint64_t chunk_count(std::uint64_t size) {
    return size == 0 ? 1 : (size - 1) / k_chunk_size + 1;
}

struct ByteRange {
    std::uint64_t offset = 0;
    std::uint64_t length = 0;

    std::uint64_t end() const { return offset + length; }
    bool operator==(const ByteRange&) const = default;
};

/// Appends `range`, or extends the last one if it ends there.
inline void append_range(std::vector<ByteRange>& ranges, ByteRange range) {
    if (!ranges.empty() && ranges.back().end() == range.offset) {
        ranges.back().length += range.length;
    } else {
        ranges.push_back(range);
    }
}

/// All that it takes to check any chunk of one file.
struct ChunkDigests {
    static constexpr std::size_t k_state_size = 32;

    std::string sha256;
    std::uint64_t size = 0;
    /// One state for each chunk but the last. Empty if they are not known.
    std::string states{};

    bool is_complete() const { return states.size() == (chunk_count(size) - 1) * k_state_size; }
    ByteRange range_of(std::uint64_t chunk) const {
        return {chunk * k_chunk_size, std::min(k_chunk_size, size - chunk * k_chunk_size)};
    }
    /// The states must be complete.
    bool matches(std::uint64_t chunk, std::string_view bytes) const;

    bool operator==(const ChunkDigests&) const = default;
};

class ChunkHasher {
public:
    ChunkHasher();

    void update(std::string_view bytes);
    /// Nothing may be added afterwards.
    ChunkDigests finish();

private:
    std::shared_ptr<SHA256state_st> m_context;
    ChunkDigests m_digests;
};

} // namespace mirror::util
