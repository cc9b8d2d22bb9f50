#include "mirror/util/file.hpp"

#include <algorithm>
#include <mutex>

namespace mirror::util {
namespace {

class OpenFile : public Readable, public std::enable_shared_from_this<OpenFile> {
public:
    explicit OpenFile(File file) : m_file(std::move(file)) {}

    std::size_t read_at(std::uint64_t offset, std::span<char> buffer) const override {
        return m_file.read_at(offset, buffer);
    }

    std::optional<Extent> extent_at(std::uint64_t offset, std::uint64_t length) const override {
        return Extent{{shared_from_this(), &m_file}, offset, length};
    }

private:
    File m_file;
};

class BytesInMemory : public Readable {
public:
    explicit BytesInMemory(std::shared_ptr<const std::string> bytes) : m_bytes(std::move(bytes)) {}

    std::size_t read_at(std::uint64_t offset, std::span<char> buffer) const override {
        return m_bytes->copy(buffer.data(), buffer.size(), offset);
    }

private:
    std::shared_ptr<const std::string> m_bytes;
};

class JoinedSlices : public Readable {
public:
    explicit JoinedSlices(std::vector<FileSlice> slices) : m_slices(std::move(slices)) {
        for (const auto& slice : m_slices) {
            m_ends.push_back(size() + slice.length);
        }
    }

    std::uint64_t size() const { return m_ends.empty() ? 0 : m_ends.back(); }

    std::size_t read_at(std::uint64_t offset, std::span<char> buffer) const override {
        return first_slice(offset, buffer.size()).read_at(0, buffer);
    }

    std::optional<Extent> extent_at(std::uint64_t offset, std::uint64_t length) const override {
        return first_slice(offset, length).first_extent();
    }

    bool prepare(std::uint64_t offset, std::uint64_t length) const override {
        return first_slice(offset, length).prepare();
    }

private:
    /// As much of the range as lies in one slice.
    FileSlice first_slice(std::uint64_t offset, std::uint64_t length) const {
        const auto end = std::ranges::upper_bound(m_ends, offset);
        const auto& slice = m_slices.at(static_cast<std::size_t>(end - m_ends.begin()));
        return slice.part(slice.length - (*end - offset), length);
    }

    std::vector<FileSlice> m_slices;
    std::vector<std::uint64_t> m_ends;
};

class LazySlice : public Readable {
public:
    explicit LazySlice(std::function<FileSlice()> open) : m_open(std::move(open)) {}

    std::size_t read_at(std::uint64_t offset, std::span<char> buffer) const override {
        return opened().read_at(offset, buffer);
    }

    std::optional<Extent> extent_at(std::uint64_t offset, std::uint64_t length) const override {
        const std::unique_lock lock(m_mutex, std::try_to_lock);
        return lock && m_slice ? m_slice->part(offset, length).first_extent() : std::nullopt;
    }

    bool prepare(std::uint64_t offset, std::uint64_t length) const override {
        return opened().part(offset, length).prepare();
    }

private:
    const FileSlice& opened() const {
        const std::scoped_lock lock(m_mutex);
        return m_slice ? *m_slice : m_slice.emplace(m_open());
    }

    std::function<FileSlice()> m_open;
    mutable std::mutex m_mutex;
    mutable std::optional<FileSlice> m_slice;
};

} // namespace

FileSlice FileSlice::whole(File file) {
    const auto size = file.size();
    return {std::make_shared<OpenFile>(std::move(file)), 0, size};
}

FileSlice FileSlice::in_memory(std::shared_ptr<const std::string> bytes) {
    const auto size = bytes->size();
    return {std::make_shared<BytesInMemory>(std::move(bytes)), 0, size};
}

FileSlice FileSlice::part(std::uint64_t position, std::uint64_t size) const {
    position = std::min(position, length);
    return {source, offset + position, std::min(size, length - position)};
}

std::size_t FileSlice::read_at(std::uint64_t position, std::span<char> buffer) const {
    buffer = buffer.first(std::min<std::uint64_t>(buffer.size(), length - std::min(position, length)));
    std::size_t filled = 0;
    for (std::size_t count = 1; count > 0 && filled < buffer.size(); filled += count) {
        count = source->read_at(offset + position + filled, buffer.subspan(filled));
    }
    return filled;
}

std::string FileSlice::read() const {
    std::string bytes(length, '\0');
    bytes.resize(read_at(0, bytes));
    return bytes;
}

void FileSlice::copy_to(const Sink& sink, std::uint64_t limit) const {
    constexpr std::uint64_t k_buffer_size = 256UL * 1024;
    const auto wanted = part(0, limit);
    std::string buffer(std::min(k_buffer_size, wanted.length), '\0');
    std::uint64_t position = 0;
    for (auto count = wanted.read_at(0, buffer); count > 0; count = wanted.read_at(position, buffer)) {
        sink({buffer.data(), count});
        position += count;
    }
}

FileSlice join_slices(std::vector<FileSlice> slices) {
    const auto joined = std::make_shared<JoinedSlices>(std::move(slices));
    return {joined, 0, joined->size()};
}

FileSlice lazy_slice(std::uint64_t length, std::function<FileSlice()> open) {
    return {std::make_shared<LazySlice>(std::move(open)), 0, length};
}

} // namespace mirror::util
