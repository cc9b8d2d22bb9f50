#pragma once

#include "mirror/util/error.hpp"
#include "mirror/util/filesystem.hpp"
#include "mirror/util/text.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdint>
#include <functional>
#include <limits>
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
    /// A sink that writes here. It must not outlive this object.
    Sink sink();
    /// As `sink`, but starts writeback early, so that a later `sync` is quick.
    Sink eager_sink();
    void seek(std::uint64_t offset);
    void truncate();
    void sync();

private:
    int m_descriptor = -1;
    std::string m_name;
};

/// A range of an open file. Reading it never moves the file's position.
struct FileSlice {
    static FileSlice whole(File file);
    static FileSlice open(const Path& path) { return whole(File::open(path)); }

    /// `position` counts from the start of the slice. Returns how many bytes it read, and 0 at the end.
    std::size_t read_at(std::uint64_t position, std::span<char> buffer) const;
    void copy_to(const Sink& sink, std::uint64_t limit = std::numeric_limits<std::uint64_t>::max()) const;

    File file;
    std::uint64_t offset = 0;
    std::uint64_t length = 0;
};

struct Pipe {
    Pipe();
    File reader;
    File writer;
};

/// A token that changes when a file is written, or when a folder gains or loses an entry.
std::string version_of(const struct stat& status);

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

    /// Waits for the lock. The file is made if it is missing.
    static FileLock acquire(const Path& path, Mode mode);
    /// Nothing if someone else holds it.
    static std::optional<FileLock> try_acquire(const Path& path, Mode mode);

private:
    explicit FileLock(const Path& path);
    bool lock(const Path& path, Mode mode, int flags);

    File m_file;
};

} // namespace mirror::util
