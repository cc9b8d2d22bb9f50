#include "mirror/ecosystems/archive.hpp"

#include "mirror/util/error.hpp"
#include "mirror/util/handle.hpp"

#include <archive.h>
#include <archive_entry.h>

namespace mirror::ecosystems {

namespace {

constexpr std::size_t k_block_size = 64UL * 1024;

/// Gives libarchive a slice of a file.
class SliceReader : util::Immovable {
public:
    explicit SliceReader(const util::FileSlice& content) : m_content(content) {}

    bool open(archive* reader) {
        archive_read_set_read_callback(reader, read);
        archive_read_set_seek_callback(reader, seek);
        archive_read_set_callback_data(reader, this);
        return archive_read_open1(reader) == ARCHIVE_OK;
    }

    /// A read error must not be mistaken for content that is not an archive.
    void throw_if_failed() const {
        if (m_failure) {
            throw util::Error(*m_failure);
        }
    }

private:
    static la_ssize_t read(archive* /*reader*/, void* data, const void** bytes) {
        auto& self = *static_cast<SliceReader*>(data);
        try {
            const auto count = self.m_content.read_at(self.m_position, self.m_block);
            self.m_position += count;
            *bytes = self.m_block.data();
            return static_cast<la_ssize_t>(count);
        } catch (const util::Error& error) {
            self.m_failure = error;
            return ARCHIVE_FATAL;
        }
    }

    static la_int64_t seek(archive* /*reader*/, void* data, la_int64_t offset, int whence) {
        auto& self = *static_cast<SliceReader*>(data);
        const auto base = whence == SEEK_END   ? self.m_content.length
                          : whence == SEEK_CUR ? self.m_position
                                               : 0;
        self.m_position = base + static_cast<std::uint64_t>(offset);
        return static_cast<la_int64_t>(self.m_position);
    }

    const util::FileSlice& m_content;
    std::uint64_t m_position = 0;
    std::string m_block = std::string(k_block_size, '\0');
    std::optional<util::Error> m_failure;
};

std::optional<std::string> find_member(archive* reader,
                                       const std::function<bool(std::string_view)>& is_wanted) {
    // A zip's members are skipped by seeking. A tar's must be decoded, and a crafted one may never end.
    constexpr la_int64_t k_max_tar_offset = 1LL << 30U;
    archive_entry* entry = nullptr;
    for (;;) {
        const int result = archive_read_next_header(reader, &entry);
        if (result != ARCHIVE_OK && result != ARCHIVE_WARN) {
            return std::nullopt;
        }
        if (const char* name = archive_entry_pathname(entry); name != nullptr && is_wanted(name)) {
            std::string text(4 * k_block_size, '\0');
            const auto size = archive_read_data(reader, text.data(), text.size());
            text.resize(size > 0 ? static_cast<std::size_t>(size) : 0);
            return text;
        }
        if ((archive_format(reader) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR &&
            archive_entry_size(entry) > k_max_tar_offset - archive_filter_bytes(reader, 0)) {
            return std::nullopt;
        }
    }
}

} // namespace

std::optional<std::string> read_member(const util::FileSlice& content,
                                       const std::function<bool(std::string_view)>& is_wanted) {
    SliceReader source(content);
    const util::Handle<archive, archive_read_free> reader(archive_read_new());
    archive_read_support_format_tar(reader.get());
    archive_read_support_format_zip(reader.get());
    archive_read_support_filter_gzip(reader.get());
    archive_read_support_filter_bzip2(reader.get());
    archive_read_support_filter_xz(reader.get());
    auto member = source.open(reader.get()) ? find_member(reader.get(), is_wanted) : std::nullopt;
    source.throw_if_failed();
    return member;
}

} // namespace mirror::ecosystems
