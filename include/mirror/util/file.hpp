#pragma once

#include "mirror/util/error.hpp"
#include "mirror/util/filesystem.hpp"
#include "mirror/util/text.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>

namespace mirror::util {

using Path = fs::Path;

/// An open descriptor, closed on exec. Every failure throws an Error that names the file.
class File {
public:
    File() = default;
    /// Takes over `descriptor`; `name` is for error messages.
    File(int descriptor, std::string name) : m_descriptor(descriptor), m_name(std::move(name)) {}
    File(File&& other) noexcept;
    File& operator=(File&& other) noexcept;
    ~File();

    static File open(const Path& path, int flags = O_RDONLY, mode_t mode = 0666);
    /// Makes or empties the file, for reading and writing.
    static File create(const Path& path, mode_t mode = 0666);
    /// A nameless file in memory that holds `content`, positioned at its start.
    static File in_memory(std::string_view content = {});

    int descriptor() const { return m_descriptor; }
    /// Gives the descriptor to another owner.
    int release() { return std::exchange(m_descriptor, -1); }
    struct stat status() const;
    std::uint64_t size() const { return static_cast<std::uint64_t>(status().st_size); }

    /// Returns 0 at the end.
    std::size_t read(std::span<char> buffer);
    /// Up to `length` bytes from `offset`, without moving the position.
    std::string read_at(std::uint64_t offset, std::size_t length) const;
    /// The same, into a buffer. Returns how many.
    std::size_t read_at(std::uint64_t offset, std::span<char> buffer) const;
    /// Streams from the position to the end, or until `limit` bytes have gone.
    void copy_to(const Sink& sink, std::uint64_t limit = std::numeric_limits<std::uint64_t>::max());

    void write(std::string_view bytes);
    /// Does not move the position.
    void write_at(std::uint64_t offset, std::string_view bytes);
    /// A sink that writes here. It must not outlive this object.
    Sink sink();
    /// As `sink`, but starts writeback early, so that a later `sync` is quick.
    Sink eager_sink();
    void seek(std::uint64_t offset);
    void truncate(std::uint64_t size = 0);
    /// Starts to write the file to disk, so that a later `sync` is quick.
    void start_writeback();
    void sync();
    /// Takes the disk space for the first `size` bytes now, where the file system can. The size stays.
    void reserve(std::uint64_t size);
    /// Frees the disk space of the first `size` bytes, where the file system can. They are lost.
    void punch_hole(std::uint64_t size);

private:
    int m_descriptor = -1;
    std::string m_name;
};

/// A range of an open file.
struct Extent {
    std::shared_ptr<const File> file;
    std::uint64_t offset = 0;
    std::uint64_t length = 0;
};

/// Bytes that can be read in any order: a file's, or some that must first be joined, decoded or checked.
class Readable {
public:
    virtual ~Readable() = default;

    /// Returns how many bytes it read, which may be fewer than would fit, and 0 at the end.
    virtual std::size_t read_at(std::uint64_t offset, std::span<char> buffer) const = 0;
    /// Where the start of that range lies in a file, ready to be used as it is. It reads nothing.
    virtual std::optional<Extent> extent_at(std::uint64_t /*offset*/, std::uint64_t /*length*/) const {
        return std::nullopt;
    }
    /// Does any checking or unpacking that `extent_at` needs before it can give the start of that range.
    /// False if some of the range failed its check or is not plain in a file, and so has to be read.
    virtual bool prepare(std::uint64_t /*offset*/, std::uint64_t /*length*/) const { return true; }
};

/// A range of a file, or of any other Readable. Each `position` counts from the start of the slice.
struct FileSlice {
    static FileSlice whole(File file);
    static FileSlice in_memory(std::shared_ptr<const std::string> bytes);
    static FileSlice open(const Path& path) { return whole(File::open(path)); }

    /// Up to `size` bytes from `position`.
    FileSlice part(std::uint64_t position, std::uint64_t size = UINT64_MAX) const;
    /// Fills the buffer, unless the end comes first. Returns how many bytes it read.
    std::size_t read_at(std::uint64_t position, std::span<char> buffer) const;
    /// All of it, or less if its file has shrunk.
    std::string read() const;
    void copy_to(const Sink& sink, std::uint64_t limit = std::numeric_limits<std::uint64_t>::max()) const;

    /// As Readable's, for the whole slice.
    std::optional<Extent> first_extent() const { return source->extent_at(offset, length); }
    bool prepare() const { return source->prepare(offset, length); }

    std::shared_ptr<const Readable> source;
    std::uint64_t offset = 0;
    std::uint64_t length = 0;
};

/// The slices one after another.
FileSlice join_slices(std::vector<FileSlice> slices);

/// `length` bytes that `open` gives when they are first read.
FileSlice lazy_slice(std::uint64_t length, std::function<FileSlice()> open);

struct Pipe {
    Pipe();
    File reader;
    File writer;
};

/// A token that changes when a file is written, or when a folder gains or loses an entry.
std::string version_of(const struct stat& status);
/// A hash of the same.
std::uint64_t version_number_of(const struct stat& status);

std::string read_file(const Path& path);
/// Nothing if the file is absent or unreadable.
std::optional<std::string> try_read_file(const Path& path);
void write_file(const Path& path, std::string_view content, mode_t mode = 0666);

/// "WHAT is larger than the limit of SIZE".
Error too_large(std::string_view what, std::uint64_t limit, std::string remedy = {});

/// Reads a whole file or pipe that the user named. Throws `too_large` if it exceeds `limit`.
std::string read_file_within(const Path& path, std::uint64_t limit, const std::string& remedy);

/// An advisory lock between processes, which the kernel releases if its holder dies.
class FileLock {
public:
    enum class Mode { shared, exclusive };

    /// Waits for the lock. The file is made if it is missing. A shared lock needs no right to write.
    static FileLock acquire(const Path& path, Mode mode);
    /// Nothing if someone else holds it.
    static std::optional<FileLock> try_acquire(const Path& path, Mode mode);

private:
    FileLock(const Path& path, Mode mode);
    bool lock(const Path& path, Mode mode, int flags);

    File m_file;
};

} // namespace mirror::util
