#include "mirror/util/file.hpp"

#include "mirror/util/error.hpp"
#include "mirror/util/text.hpp"

#include <boost/container_hash/hash.hpp>
#include <fmt/core.h>

#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <string>
#include <utility>

namespace mirror::util {
namespace {

constexpr std::size_t k_copy_buffer_size = 256UL * 1024;

/// Repeats a system call that a signal interrupted, and throws if it fails.
template <typename Call>
auto checked(std::string_view verb, const std::string& name, Call call) {
    for (;;) {
        const auto result = call();
        if (result >= 0) {
            return result;
        }
        if (const int code = errno; code != EINTR) {
            throw_system_error(std::string(verb).append(" ").append(name), code);
        }
    }
}

File nameless_file() {
    const auto folder = fs::temp_directory_path();
    std::string name = folder / "mirror-XXXXXX";
    File file(checked("make a file in", folder, [&] { return mkostemp(name.data(), O_CLOEXEC); }),
              "a file in " + folder.string());
    unlink(name.c_str());
    return file;
}

} // namespace

File::File(File&& other) noexcept
    : m_descriptor(std::exchange(other.m_descriptor, -1)), m_name(std::move(other.m_name)) {}

File& File::operator=(File&& other) noexcept {
    std::swap(m_descriptor, other.m_descriptor);
    std::swap(m_name, other.m_name);
    return *this;
}

File::~File() {
    if (m_descriptor >= 0) {
        close(m_descriptor);
    }
}

File File::open(const Path& path, int flags, mode_t mode) {
    return {checked("open", path, [&] { return ::open(path.c_str(), flags | O_CLOEXEC, mode); }), path};
}

File File::create(const Path& path, mode_t mode) {
    return open(path, O_RDWR | O_CREAT | O_TRUNC, mode);
}

File File::in_memory(std::string_view content) {
    const std::string name = "a file in memory";
    File file(memfd_create("mirror", MFD_CLOEXEC), name);
    if (const int code = errno; file.descriptor() < 0 && code != ENOSYS) {
        throw_system_error("make " + name, code);
    }
    if (file.descriptor() < 0) { // Before Linux 3.17.
        file = nameless_file();
    }
    file.write(content);
    file.seek(0);
    return file;
}

struct stat File::status() const {
    struct stat result {};
    checked("examine", m_name, [&] { return fstat(m_descriptor, &result); });
    return result;
}

std::size_t File::read(std::span<char> buffer) {
    return static_cast<std::size_t>(
        checked("read", m_name, [&] { return ::read(m_descriptor, buffer.data(), buffer.size()); }));
}

std::string File::read_at(std::uint64_t offset, std::size_t length) const {
    std::string bytes(length, '\0');
    bytes.resize(read_at(offset, bytes));
    return bytes;
}

std::size_t File::read_at(std::uint64_t offset, std::span<char> buffer) const {
    return static_cast<std::size_t>(checked("read", m_name, [&] {
        return pread(m_descriptor, buffer.data(), buffer.size(), static_cast<off_t>(offset));
    }));
}

void File::copy_to(const Sink& sink, std::uint64_t limit) {
    std::string buffer(k_copy_buffer_size, '\0');
    while (const auto count = read({buffer.data(), std::min<std::uint64_t>(buffer.size(), limit)})) {
        sink({buffer.data(), count});
        limit -= count;
    }
}

void File::write(std::string_view bytes) {
    while (!bytes.empty()) {
        bytes.remove_prefix(static_cast<std::size_t>(
            checked("write", m_name, [&] { return ::write(m_descriptor, bytes.data(), bytes.size()); })));
    }
}

void File::write_at(std::uint64_t offset, std::string_view bytes) {
    while (!bytes.empty()) {
        const auto count = static_cast<std::size_t>(checked("write", m_name, [&] {
            return pwrite(m_descriptor, bytes.data(), bytes.size(), static_cast<off_t>(offset));
        }));
        bytes.remove_prefix(count);
        offset += count;
    }
}

Sink File::sink() {
    return [this](std::string_view bytes) { write(bytes); };
}

Sink File::eager_sink() {
    return [this, unsent = std::size_t(0)](std::string_view bytes) mutable {
        constexpr std::size_t k_batch = 8UL << 20U;
        write(bytes);
        if ((unsent += bytes.size()) >= k_batch) {
            unsent = 0;
            start_writeback();
        }
    };
}

void File::seek(std::uint64_t offset) {
    checked("seek in", m_name, [&] { return lseek(m_descriptor, static_cast<off_t>(offset), SEEK_SET); });
}

void File::truncate(std::uint64_t size) {
    checked("resize", m_name, [&] { return ftruncate(m_descriptor, static_cast<off_t>(size)); });
    seek(size);
}

void File::start_writeback() {
    sync_file_range(m_descriptor, 0, 0, SYNC_FILE_RANGE_WRITE); // Any failure shows in the sync.
}

void File::reserve(std::uint64_t size) {
    if (fallocate(m_descriptor, FALLOC_FL_KEEP_SIZE, 0, static_cast<off_t>(size)) != 0 &&
        (errno == ENOSPC || errno == EDQUOT || errno == EFBIG)) {
        const int code = errno;
        throw_system_error(fmt::format("make room for {} in {}", human_size(size), m_name), code);
    }
}

void File::punch_hole(std::uint64_t size) {
    fallocate(m_descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, static_cast<off_t>(size));
}

void File::sync() {
    // EINVAL means that this kind of file cannot be synced, as with folders on some network mounts.
    checked("sync", m_name, [&] { return fsync(m_descriptor) == 0 || errno == EINVAL ? 0 : -1; });
}

Pipe::Pipe() {
    const std::string name = "a pipe";
    std::array<int, 2> ends{};
    checked("make", name, [&] { return pipe2(ends.data(), O_CLOEXEC); });
    reader = File(ends[0], name);
    writer = File(ends[1], name);
}

std::string version_of(const struct stat& status) {
    return fmt::format("{} {} {}", status.st_ino, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

std::uint64_t version_number_of(const struct stat& status) {
    return boost::hash_value(std::tuple(status.st_ino, status.st_ctim.tv_sec, status.st_ctim.tv_nsec));
}

std::string read_file(const Path& path) {
    std::string content;
    File::open(path).copy_to([&](std::string_view bytes) { content += bytes; });
    return content;
}

std::optional<std::string> try_read_file(const Path& path) {
    if (access(path.c_str(), R_OK) != 0 && errno != EIO) { // An I/O error must not look like an absent file.
        return std::nullopt;
    }
    try {
        return read_file(path);
    } catch (const Error& error) {
        if (error.system_code() != ENOENT) { // It may have been deleted since.
            throw;
        }
        return std::nullopt;
    }
}

void write_file(const Path& path, std::string_view content, mode_t mode) {
    File::create(path, mode).write(content);
}

Error too_large(std::string_view what, std::uint64_t limit, std::string remedy) {
    return Error(fmt::format("{} is larger than the limit of {}", what, human_size(limit)),
                 std::move(remedy));
}

std::string read_file_within(const Path& path, std::uint64_t limit, const std::string& remedy) {
    auto file = File::open(path);
    const auto require_within = [&](std::uint64_t size) {
        if (size > limit) {
            throw too_large(path.string(), limit, remedy);
        }
    };
    require_within(file.size());
    std::string text;
    file.copy_to([&](std::string_view bytes) { // A pipe has no size.
        require_within(text.size() + bytes.size());
        text += bytes;
    });
    return text;
}

FileLock::FileLock(const Path& path, Mode mode) {
    try {
        m_file = File::open(path, O_RDWR | O_CREAT, 0600);
    } catch (const Error& error) {
        // NFS grants an exclusive lock only on a file that is open for writing.
        if (mode == Mode::exclusive || (error.system_code() != EROFS && error.system_code() != EACCES)) {
            throw;
        }
        // Where there is no lock file and none can be made, nobody holds the lock.
        m_file = fs::exists(path) ? File::open(path) : File::in_memory();
    }
}

bool FileLock::lock(const Path& path, Mode mode, int flags) {
    while (flock(m_file.descriptor(), (mode == Mode::shared ? LOCK_SH : LOCK_EX) | flags) != 0) {
        if (errno == EWOULDBLOCK) {
            return false;
        }
        if (errno != EINTR) {
            throw_system_error("lock " + path.string());
        }
    }
    return true;
}

FileLock FileLock::acquire(const Path& path, Mode mode) {
    FileLock result(path, mode);
    result.lock(path, mode, 0);
    return result;
}

std::optional<FileLock> FileLock::try_acquire(const Path& path, Mode mode) {
    FileLock result(path, mode);
    return result.lock(path, mode, LOCK_NB) ? std::optional(std::move(result)) : std::nullopt;
}

} // namespace mirror::util
