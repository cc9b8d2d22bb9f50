#include "mirror/util/archive.hpp"

#include "mirror/util/error.hpp"
#include "mirror/util/handle.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <zstd.h>

#include <array>
#include <clocale>

namespace mirror::util {

namespace {

constexpr std::size_t k_block_size = 64UL * 1024;

/// Gives libarchive a slice of a file.
class SliceReader : Immovable {
public:
    explicit SliceReader(const FileSlice& content) : m_content(content) {}

    bool open(archive* reader) {
        archive_read_set_read_callback(reader, read);
        archive_read_set_seek_callback(reader, seek);
        archive_read_set_callback_data(reader, this);
        return archive_read_open1(reader) == ARCHIVE_OK;
    }

    /// A read error must not be mistaken for content that is not an archive.
    void throw_if_failed() const {
        if (m_failure) {
            throw Error(*m_failure);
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
        } catch (const Error& error) {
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

    const FileSlice& m_content;
    std::uint64_t m_position = 0;
    std::string m_block = std::string(std::min<std::uint64_t>(k_block_size, m_content.length), '\0');
    std::optional<Error> m_failure;
};

/// Libarchive converts names to the thread's locale, and drops any that do not fit.
class Utf8Names : Immovable {
public:
    ~Utf8Names() { uselocale(m_earlier); }

private:
    static locale_t utf8() {
        static locale_t const k_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
        return k_locale;
    }

    locale_t m_earlier = uselocale(utf8());
};

void copy_data(archive* reader, const Sink& sink) {
    const void* block = nullptr;
    std::size_t length = 0;
    for (la_int64_t offset = 0;;) {
        const int result = archive_read_data_block(reader, &block, &length, &offset);
        if (result == ARCHIVE_EOF) {
            return;
        }
        if (result != ARCHIVE_OK) {
            throw Error("the archive is damaged");
        }
        sink({static_cast<const char*>(block), length});
    }
}

bool visit_members(archive* reader, const std::function<bool(std::string_view, const CopyMember&)>& visit,
                   la_int64_t most_bytes, const VisitLink& visit_link) {
    const CopyMember copy = [&](const Sink& sink) { copy_data(reader, sink); };
    for (archive_entry* entry = nullptr;;) {
        const int result = archive_read_next_header(reader, &entry);
        if (result != ARCHIVE_OK && result != ARCHIVE_WARN) {
            return result == ARCHIVE_EOF;
        }
        const char* name = archive_entry_pathname(entry);
        if (const char* target = archive_entry_symlink(entry);
            visit_link && name != nullptr && target != nullptr) {
            visit_link(name, target);
        } else if (!visit(name != nullptr ? name : "", copy)) {
            return true;
        }
        // A zip's members are skipped by seeking, but a tar's must be decoded.
        if ((archive_format(reader) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR &&
            archive_entry_size(entry) > most_bytes - archive_filter_bytes(reader, 0)) {
            return false;
        }
    }
}

void support_compression(archive* reader) {
    archive_read_support_filter_gzip(reader);
    archive_read_support_filter_bzip2(reader);
    archive_read_support_filter_xz(reader);
    archive_read_support_filter_zstd(reader);
}

/// False if the archive is damaged. It stops early, with true, at one that is too dense to be worth decoding.
bool decodes_to_end(archive* reader, std::uint64_t size) {
    constexpr std::uint64_t k_highest_ratio = 100;
    auto budget = static_cast<la_int64_t>((1ULL << 30U) + k_highest_ratio * size);
    for (archive_entry* entry = nullptr; budget > 0; budget -= 512) {
        int result = archive_read_next_header(reader, &entry);
        if (result == ARCHIVE_EOF || result == ARCHIVE_FATAL) {
            return result == ARCHIVE_EOF;
        }
        const void* block = nullptr;
        std::size_t length = 0;
        for (la_int64_t offset = 0; result >= ARCHIVE_WARN && result != ARCHIVE_EOF && budget > 0;
             budget -= static_cast<la_int64_t>(length)) {
            result = archive_read_data_block(reader, &block, &length, &offset);
        }
        if (result == ARCHIVE_FATAL) {
            return false;
        }
    }
    return true;
}

/// Libarchive takes a tar that stops between two members for a whole one.
bool ends_with_empty_block(const FileSlice& tar) {
    std::string last(512, 'x');
    tar.read_at(tar.length - std::min<std::uint64_t>(tar.length, last.size()), last);
    return last.find_first_not_of('\0') == std::string::npos;
}

} // namespace

bool is_cut_short(const FileSlice& content) {
    constexpr std::size_t k_tar_magic_offset = 257;
    std::string start(k_tar_magic_offset + 5, '\0');
    content.read_at(0, start);
    const auto starts_with = [&](const char* magic) { return start.starts_with(magic); };

    const bool is_tar = start.ends_with("ustar");
    if (is_tar && !ends_with_empty_block(content)) {
        return true;
    }
    SliceReader source(content);
    const Handle<archive, archive_read_free> reader(archive_read_new());
    const bool is_zip = start.starts_with("PK\3\4");
    if (is_zip) {
        archive_read_support_format_zip_seekable(reader.get());
    } else if (is_tar || start.starts_with("!<arch>\n") || start.starts_with("7z\xbc\xaf")) {
        archive_read_support_format_7zip(reader.get());
        archive_read_support_format_tar(reader.get());
        archive_read_support_format_ar(reader.get());
    } else if (std::ranges::any_of(std::array{"\x1f\x8b\x08", "BZh", "\xfd\x37zXZ", "\x28\xb5\x2f\xfd"},
                                   starts_with)) {
        // As one stream, since a tar's reader stops before the end of the compressed data.
        archive_read_support_format_raw(reader.get());
        archive_read_support_format_empty(reader.get());
        support_compression(reader.get());
    } else {
        return false;
    }
    // Opening a zip finds its directory, which is at its end.
    const bool is_whole =
        source.open(reader.get()) && (is_zip || decodes_to_end(reader.get(), content.length));
    source.throw_if_failed();
    return !is_whole;
}

bool for_each_member(const FileSlice& content,
                     const std::function<bool(std::string_view, const CopyMember&)>& visit,
                     std::uint64_t most_bytes, const VisitLink& visit_link) {
    const Utf8Names names;
    SliceReader source(content);
    const Handle<archive, archive_read_free> reader(archive_read_new());
    archive_read_support_format_tar(reader.get());
    archive_read_support_format_zip(reader.get());
    support_compression(reader.get());
    const bool is_sound = source.open(reader.get()) &&
                          visit_members(reader.get(), visit, static_cast<la_int64_t>(most_bytes), visit_link);
    source.throw_if_failed();
    return is_sound;
}

std::optional<std::string> text_of_member(const CopyMember& copy) {
    constexpr std::size_t k_largest = 16UL << 20U;
    std::string text;
    try {
        copy([&](std::string_view bytes) {
            if (text.append(bytes).size() > k_largest) {
                throw too_large("the member", k_largest);
            }
        });
    } catch (const Error&) {
        return std::nullopt;
    }
    return text;
}

std::optional<std::string> read_member(const FileSlice& content,
                                       const std::function<bool(std::string_view)>& is_wanted) {
    std::optional<std::string> text;
    for_each_member(content, [&](std::string_view name, const CopyMember& copy) {
        if (!is_wanted(name)) {
            return true;
        }
        text = text_of_member(copy);
        return false;
    });
    return text;
}

void write_zip(const Path& path, const std::map<std::string, std::string>& members) {
    const auto file = File::create(path);
    const Handle<archive, archive_write_free> writer(archive_write_new());
    const auto check = [&](la_ssize_t result) {
        if (result < 0) {
            throw_system_error("write " + path.string(), archive_errno(writer.get()));
        }
    };
    check(archive_write_set_format_zip(writer.get()));
    check(archive_write_set_bytes_in_last_block(writer.get(), 1));
    check(archive_write_open_fd(writer.get(), file.descriptor()));
    for (const auto& [name, text] : members) {
        const Handle<archive_entry, archive_entry_free> entry(archive_entry_new());
        archive_entry_copy_pathname(entry.get(), name.c_str());
        archive_entry_set_mode(entry.get(), AE_IFREG | 0644U);
        archive_entry_set_size(entry.get(), static_cast<la_int64_t>(text.size()));
        check(archive_write_header(writer.get(), entry.get()));
        check(archive_write_data(writer.get(), text.data(), text.size()));
    }
    check(archive_write_close(writer.get()));
}

void decompress(const FileSlice& content, const Sink& sink) {
    SliceReader source(content);
    const Handle<archive, archive_read_free> reader(archive_read_new());
    archive_read_support_format_raw(reader.get());
    archive_read_support_format_empty(reader.get());
    support_compression(reader.get());
    archive_entry* entry = nullptr;
    const int result =
        source.open(reader.get()) ? archive_read_next_header(reader.get(), &entry) : ARCHIVE_FATAL;
    source.throw_if_failed();
    if (result == ARCHIVE_OK) {
        copy_data(reader.get(), sink);
    } else if (result != ARCHIVE_EOF) {
        throw Error("the compressed data is damaged");
    }
}

std::string compress_zstd(std::string_view bytes) {
    std::string result(ZSTD_compressBound(bytes.size()), '\0');
    const auto size = ZSTD_compress(result.data(), result.size(), bytes.data(), bytes.size(), 1);
    if (ZSTD_isError(size) != 0) {
        throw Error(std::string("cannot compress: ") + ZSTD_getErrorName(size), {}, Error::Kind::local);
    }
    result.resize(size);
    return result;
}

} // namespace mirror::util
