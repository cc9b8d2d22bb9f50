#include "mirror/net/http/blocking.hpp"
#include "mirror/net/http/writer.hpp"
#include "mirror/store/blobs.hpp"
#include "mirror/util/folder.hpp"
#include "test.hpp"

#include <thread>

namespace mirror::store {
namespace {

using util::k_chunk_size;

/// Counts what is read of a file.
struct CountedFile : util::Readable {
    explicit CountedFile(const util::Path& path) : slice(util::FileSlice::open(path)) {}

    std::size_t read_at(std::uint64_t offset, std::span<char> buffer) const override {
        bytes_read += buffer.size();
        on_read();
        return slice.read_at(offset, buffer);
    }
    std::optional<util::Extent> extent_at(std::uint64_t offset, std::uint64_t length) const override {
        return slice.part(offset, length).first_extent();
    }

    util::FileSlice slice;
    mutable std::atomic<std::uint64_t> bytes_read = 0;
    std::function<void()> on_read = [] {};
};

/// Runs `on_send` whenever it has taken a piece from a file.
struct CollectingWriter : http::BodyWriter {
    explicit CollectingWriter(std::function<void()> on_send) : on_send(std::move(on_send)) {}

    http::Task<> send(std::string_view bytes) override {
        body += bytes;
        co_return;
    }
    http::Task<> send(const util::File& file, std::uint64_t offset, std::uint64_t length) override {
        std::string bytes(length, '\0');
        body.append(bytes, 0, file.read_at(offset, bytes));
        on_send();
        co_return;
    }

    std::function<void()> on_send;
    std::string body;
};

struct ThreeChunks {
    ThreeChunks() {
        util::write_file(path, std::string(k_size, 'a'));
        file = std::make_shared<CountedFile>(path);
        digests = util::digest_file(file->slice).chunks;
    }

    util::FileSlice open(const util::ChunkDigests& known) {
        return {std::make_shared<CheckedContent>(util::FileSlice{file, 0, k_size}, memory.of("f", known),
                                                 folder.path() / "digests"),
                0, k_size};
    }

    /// Until the file's time shows it, since that moves in ticks.
    void overwrite(std::uint64_t offset, std::string_view bytes) const {
        auto output = util::File::open(path, O_RDWR);
        for (const auto before = util::version_of(output.status());
             util::version_of(output.status()) == before;) {
            output.write_at(offset, bytes);
        }
    }

    static constexpr std::uint64_t k_size = 3 * k_chunk_size;
    util::TempFolder folder;
    util::Path path = folder.path() / "content";
    std::shared_ptr<CountedFile> file;
    util::ChunkDigests digests;
    CheckMemory memory;
};

} // namespace

TEST_CASE_METHOD(ThreeChunks, "a chunk is checked once for all readers, and again after a change") {
    CHECK_FALSE(open(digests).first_extent());
    {
        std::vector<std::jthread> readers(8);
        for (auto& reader : readers) {
            reader = std::jthread([this] { open(digests).part(0, k_chunk_size + 1).prepare(); });
        }
    }
    CHECK(file->bytes_read == 2 * k_chunk_size);
    CHECK(open(digests).first_extent().value().length == 2 * k_chunk_size);

    const auto content = open(digests);
    overwrite(k_chunk_size, "b");
    CHECK_FALSE(content.first_extent());
    CHECK(content.part(k_chunk_size - 2, 2).read() == "aa");
    CHECK(damage_found_by([&] { content.part(2 * k_chunk_size - 1, 1).read(); }));
    CHECK(content.part(2 * k_chunk_size, 2).read() == "aa");
    overwrite(k_chunk_size, "a");
    CHECK(util::sha256_hex(content.read()) == digests.sha256);
}

TEST_CASE_METHOD(ThreeChunks, "a file that is touched while it is being sent is sent whole") {
    CollectingWriter writer([this] {
        file->on_read = [this] { overwrite(0, "a"); }; // So that every check is out of date when it ends.
        file->on_read();
    });
    const auto content = open(digests);
    http::BlockingRunner().run(writer.send_content(content), {});
    CHECK(util::sha256_hex(writer.body) == digests.sha256);
}

TEST_CASE_METHOD(ThreeChunks, "a file that is damaged while it is being sent fails, even with a spare") {
    const auto spare = folder.path() / "spare";
    util::write_file(spare, std::string(k_size, 'a'));
    const auto checked = std::make_shared<CheckedContent>(file->slice, memory.of("f", digests), "");
    checked->add_spare(
        std::make_shared<CheckedContent>(util::FileSlice::open(spare), memory.of("spare", digests), ""));
    const util::FileSlice content = {checked, 0, k_size};
    CollectingWriter writer([this] { overwrite(k_chunk_size, "b"); });
    CHECK(test::error_of([&] { http::BlockingRunner().run(writer.send_content(content), {}); }) ==
          "the file was damaged while it was being sent");
    CHECK(writer.body.size() < k_size);
}

TEST_CASE_METHOD(ThreeChunks, "chunk digests are never written through a link") {
    std::filesystem::create_symlink(path, folder.path() / "digests");
    save_chunk_digests(folder.path() / "digests", digests);
    CHECK(util::sha256_hex(util::read_file(path)) == digests.sha256);
}

TEST_CASE_METHOD(ThreeChunks, "content without chunk digests is hashed whole, once, and gains them") {
    const util::ChunkDigests bare = {digests.sha256, k_size};
    overwrite(k_size - 1, "b");
    for (int attempt = 0; attempt < 2; ++attempt) {
        CHECK(damage_found_by([&] { open(bare).part(0, 1).read(); }));
    }
    CHECK(file->bytes_read == k_size);

    overwrite(k_size - 1, "a");
    CHECK(open(bare).part(0, 1).read() == "a");
    auto loaded = bare;
    CHECK(load_chunk_digests(folder.path() / "digests", loaded));
    CHECK(loaded == digests);

    util::File::open(folder.path() / "digests", O_RDWR).write_at(70, "rot!");
    loaded = bare;
    CHECK_FALSE(load_chunk_digests(folder.path() / "digests", loaded));
}

} // namespace mirror::store
