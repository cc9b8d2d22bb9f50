#include "member_encoder.hpp"

#include "mirror/util/jobs.hpp"
#include "zstd.hpp"

namespace mirror::bundle {
namespace {

constexpr std::uint64_t k_least_saving = 4096;
constexpr int k_fast_level = 1;
constexpr int k_usual_level = 3;

bool saves_enough(std::uint64_t size, std::uint64_t compressed_size) {
    return compressed_size + std::max(size / 10, k_least_saving) <= size;
}

/// Nothing if samples show that the content is compressed already, as most downloads are.
std::optional<int> level_for(const Member& member, const ReadChunk& read) {
    constexpr std::uint64_t k_most_samples = 8;
    constexpr std::uint64_t k_sample_size = 256UL << 10U;
    const auto chunks = util::chunk_count(member.size);
    const auto samples = std::min(chunks, k_most_samples);
    std::uint64_t plain = 0;
    std::uint64_t fast = 0;
    std::uint64_t usual = 0;
    for (std::uint64_t i = 0; i < samples; ++i) {
        const auto sample = read((2 * i + 1) * chunks / (2 * samples)).substr(0, k_sample_size);
        plain += sample.size();
        fast += compress_frame(sample, k_fast_level).size();
        usual += compress_frame(sample, k_usual_level).size();
    }
    if (!saves_enough(plain, std::min(fast, usual))) {
        return std::nullopt;
    }
    // Weights have few repeats to find, and looking for them takes most of the time.
    return fast <= usual + plain / 100 ? k_fast_level : k_usual_level;
}

} // namespace

Member plain_member(util::ChunkDigests digests) {
    Member member = {std::move(digests)};
    member.stored_sha256 = member.sha256;
    member.stored_size = member.size;
    return member;
}

bool is_worth_measuring(std::uint64_t size) {
    return size > k_least_saving;
}

int choose_encoding(Member& member, const ReadChunk& read, const OnChunk& on_chunk) {
    const auto chunks = util::chunk_count(member.size);
    const auto level = chunks > 1 ? level_for(member, read) : k_usual_level;
    if (!level) {
        on_chunk(member.size);
        return 0;
    }
    util::Hasher hasher;
    std::vector<std::uint64_t> ends;
    util::map_in_order(
        chunks, [&](std::uint64_t chunk) { return compress_frame(read(chunk), *level); },
        [&](std::uint64_t chunk, const std::string& frame) {
            hasher.update(frame);
            ends.push_back((ends.empty() ? 0 : ends.back()) + frame.size());
            on_chunk(member.range_of(chunk).length);
        });
    if (saves_enough(member.size, ends.back())) {
        member.compressed = true;
        member.stored_sha256 = hasher.finish_hex();
        member.stored_size = ends.back();
        if (chunks > 1) {
            member.frame_ends = std::move(ends);
        }
    }
    return *level;
}

void encode_member(const Member& member, int level, const ReadChunk& read, const util::Sink& sink) {
    util::map_in_order(
        util::chunk_count(member.size),
        [&](std::uint64_t chunk) {
            return member.compressed ? compress_frame(read(chunk), level) : read(chunk);
        },
        [&](std::uint64_t chunk, const std::string& bytes) {
            if (bytes.size() != member.stored_range(member.range_of(chunk)).length) {
                throw util::Error(
                    member.name() + " came out differently the second time that it was compressed",
                    "Try again. If it recurs, test this machine's memory.", util::Error::Kind::local);
            }
            sink(bytes);
        });
}

} // namespace mirror::bundle
