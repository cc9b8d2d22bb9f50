#include "mirror/util/digest.hpp"
#include "test.hpp"

namespace mirror::util {

TEST_CASE("chunk digests end in the file's SHA-256, and check each chunk alone") {
    const auto size = GENERATE(0UL, 1UL, k_chunk_size - 1, k_chunk_size, k_chunk_size + 1, 3 * k_chunk_size);
    std::string content(size, 'a');
    for (std::size_t at = 0; at < size; at += 1009) {
        content[at] = static_cast<char>(at);
    }
    ChunkHasher hasher;
    for (std::size_t at = 0; at < size; at += 70'001) {
        hasher.update(std::string_view(content).substr(at, 70'001));
    }
    const auto digests = hasher.finish();
    CHECK(digests.sha256 == sha256_hex(content));
    REQUIRE(digests.is_complete());
    for (std::uint64_t chunk = 0; chunk < chunk_count(size); ++chunk) {
        auto bytes = content.substr(chunk * k_chunk_size, k_chunk_size);
        CHECK(digests.matches(chunk, bytes));
        CHECK_FALSE(digests.matches(chunk, bytes + 'a'));
        if (!bytes.empty()) {
            bytes.back() = static_cast<char>(bytes.back() ^ 1);
            CHECK_FALSE(digests.matches(chunk, bytes));
        }
    }
}

TEST_CASE("joined slices read as one, and lie in their own files") {
    const auto slice_of = [](const char* text) { return FileSlice::whole(File::in_memory(text)); };
    const auto joined =
        join_slices({slice_of("(ab").part(1), slice_of(""), lazy_slice(3, [&] { return slice_of("cde"); })});
    CHECK(joined.part(1).first_extent().value().length == 1);
    CHECK_FALSE(joined.part(2).first_extent());
    CHECK(joined.part(1, 3).read() == "bcd");
    CHECK(joined.part(3).first_extent().value().offset == 1);
}

} // namespace mirror::util
