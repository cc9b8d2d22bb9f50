#include "member_decoder.hpp"

#include "zstd.hpp"

#include <fmt/core.h>

#include <future>

namespace mirror::bundle {
namespace {

/// Passes a long stream to several sinks, each on its own thread, while the caller reads ahead.
class FanOut {
public:
    explicit FanOut(std::vector<util::Sink> sinks) : m_sinks(std::move(sinks)) {}

    /// May throw a sink's failure on earlier bytes.
    void write(std::string_view bytes) {
        constexpr std::size_t k_batch_size = 4UL << 20U;
        m_filling += bytes;
        if (m_filling.size() >= k_batch_size) {
            await_batch();
            m_batch.swap(m_filling);
            m_filling.clear();
            for (auto& sink : m_sinks) {
                m_running.push_back(std::async(std::launch::async, [this, &sink] { sink(m_batch); }));
            }
        }
    }

    /// Passes on the last bytes.
    void finish() {
        await_batch();
        for (auto& sink : m_sinks) {
            sink(m_filling);
        }
    }

private:
    void await_batch() {
        for (auto& running : m_running) {
            running.get();
        }
        m_running.clear();
    }

    std::vector<util::Sink> m_sinks;
    std::string m_filling;
    std::string m_batch;
    /// Declared last, because its destructor waits for the threads that use the other members.
    std::vector<std::future<void>> m_running;
};

/// Decodes each frame by itself, as serving a range does.
util::Sink frame_decoder(const Member& member, const util::Sink& output) {
    return [&member, &output, frame = std::string(), chunk = std::size_t(0)](std::string_view bytes) mutable {
        while (!bytes.empty()) {
            if (chunk == member.frame_ends.size()) {
                throw mismatch();
            }
            const auto content = member.range_of(chunk);
            const auto size = member.stored_range(content).length;
            const auto piece = bytes.substr(0, size - frame.size());
            bytes.remove_prefix(piece.size());
            if (frame.append(piece).size() == size) {
                output(decompress_frame(frame, content.length));
                frame.clear();
                ++chunk;
            }
        }
    };
}

} // namespace

util::ChunkDigests decode_member(const Member& member, const StoredBytes& stored,
                                 const util::Sink& on_content) {
    util::ChunkHasher content_hasher;
    FanOut content({[&](std::string_view bytes) { content_hasher.update(bytes); }, on_content});
    std::uint64_t content_size = 0;
    const util::Sink take_content = [&](std::string_view bytes) {
        if ((content_size += bytes.size()) > member.size) { // Before it can fill the disk.
            throw util::Error(fmt::format("it runs past the {} bytes that the index declares", member.size));
        }
        content.write(bytes);
    };
    const auto decode = !member.compressed          ? take_content
                        : member.frame_ends.empty() ? decompressor(take_content)
                                                    : frame_decoder(member, take_content);
    util::Hasher stored_hasher;
    std::uint64_t stored_size = 0;
    stored([&](std::string_view bytes) {
        if (member.compressed) {
            stored_hasher.update(bytes);
        }
        stored_size += bytes.size();
        decode(bytes);
    });
    content.finish();
    auto found = content_hasher.finish();
    if (found.size != member.size || found.sha256 != member.sha256 || stored_size != member.stored_size ||
        (member.compressed ? stored_hasher.finish_hex() : found.sha256) != member.stored_sha256 ||
        (!member.states.empty() && found.states != member.states)) {
        throw mismatch();
    }
    return found;
}

} // namespace mirror::bundle
