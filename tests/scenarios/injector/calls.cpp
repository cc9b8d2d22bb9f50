#include "calls.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace injector {
namespace {

constexpr int k_none = -1;

/// Which arguments name a file: a descriptor, a path, or a path from a folder's descriptor.
struct Place {
    int descriptor = k_none;
    int path = k_none;
};

constexpr Place k_descriptor = {0, k_none};
constexpr Place k_path = {k_none, 0};
constexpr Place k_path_at = {0, 1};

struct Syscall {
    int number;
    std::string_view verb;
    Place file;
    Place target{};
};

constexpr auto k_syscalls = std::to_array<Syscall>({
    {SYS_openat, "open", k_path_at},
    {SYS_read, "read", k_descriptor},
    {SYS_readv, "read", k_descriptor},
    {SYS_pread64, "read", k_descriptor},
    {SYS_sendfile, "read", {1, k_none}},
    {SYS_getdents64, "list", k_descriptor},
    {SYS_newfstatat, "stat", k_path_at},
    {SYS_fstat, "stat", k_descriptor},
    {SYS_statx, "stat", k_path_at},
    {SYS_statfs, "stat", k_path},
    {SYS_faccessat, "stat", k_path_at},
    {SYS_faccessat2, "stat", k_path_at},
    {SYS_flock, "lock", k_descriptor},
    {SYS_write, "write", k_descriptor},
    {SYS_writev, "write", k_descriptor},
    {SYS_pwrite64, "write", k_descriptor},
    {SYS_ftruncate, "write", k_descriptor},
    {SYS_fallocate, "write", k_descriptor},
    {SYS_copy_file_range, "write", {2, k_none}},
    {SYS_fsync, "sync", k_descriptor},
    {SYS_fdatasync, "sync", k_descriptor},
    {SYS_mkdirat, "mkdir", k_path_at},
    {SYS_unlinkat, "delete", k_path_at},
    {SYS_renameat, "rename", k_path_at, {2, 3}},
    {SYS_renameat2, "rename", k_path_at, {2, 3}},
    {SYS_linkat, "link", k_path_at, {2, 3}},
    {SYS_symlinkat, "symlink", {1, 2}},
    {SYS_fchmod, "touch", k_descriptor},
    {SYS_fchmodat, "touch", k_path_at},
    {SYS_fchown, "touch", k_descriptor},
    {SYS_fchownat, "touch", k_path_at},
    {SYS_utimensat, "touch", k_path_at},
#ifdef SYS_rename // Newer architectures have only the forms above.
    {SYS_stat, "stat", k_path},
    {SYS_lstat, "stat", k_path},
    {SYS_access, "stat", k_path},
    {SYS_mkdir, "mkdir", k_path},
    {SYS_rmdir, "delete", k_path},
    {SYS_unlink, "delete", k_path},
    {SYS_rename, "rename", k_path, {k_none, 1}},
    {SYS_link, "link", k_path, {k_none, 1}},
    {SYS_symlink, "symlink", {k_none, 1}},
    {SYS_chmod, "touch", k_path},
    {SYS_lchown, "touch", k_path},
#endif
});

std::string text_at(const seccomp_notif& stopped, int argument) {
    std::array<char, PATH_MAX + 1> text{};
    const iovec here = {text.data(), PATH_MAX};
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it is an address in the other process.
    const iovec there = {reinterpret_cast<void*>(stopped.data.args[argument]), PATH_MAX};
    process_vm_readv(static_cast<pid_t>(stopped.pid), &here, 1, &there, 1, 0); // Up to an unmapped page.
    return text.data();
}

std::string path_of_descriptor(const seccomp_notif& stopped, int descriptor) {
    const auto link = "/proc/" + std::to_string(stopped.pid) +
                      (descriptor == AT_FDCWD ? "/cwd" : "/fd/" + std::to_string(descriptor));
    std::array<char, PATH_MAX> path{};
    const auto length = readlink(link.c_str(), path.data(), path.size());
    return {path.data(), static_cast<std::size_t>(std::max<ssize_t>(length, 0))};
}

std::string path_at(const seccomp_notif& stopped, Place place) {
    constexpr std::string_view k_own_descriptors = "/proc/self/fd/";
    auto path = place.path == k_none ? "" : text_at(stopped, place.path);
    if (path.starts_with(k_own_descriptors)) {
        return path_of_descriptor(stopped, std::stoi(path.substr(k_own_descriptors.size())));
    }
    if (path.starts_with('/')) {
        return path;
    }
    const auto start = path_of_descriptor(
        stopped,
        place.descriptor == k_none ? AT_FDCWD : static_cast<int>(stopped.data.args[place.descriptor]));
    return path.empty() ? start : start + '/' + path;
}

std::string_view verb_of_open(std::uint64_t flags, bool exists) {
    if ((flags & O_TMPFILE) == O_TMPFILE) {
        return "tmpfile";
    }
    if (!exists) {
        return (flags & O_CREAT) != 0 ? "create" : "open";
    }
    return (flags & O_TRUNC) != 0 ? "write" : "open";
}

} // namespace

std::vector<sock_filter> call_filter() {
    std::vector<sock_filter> program = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
    for (const auto& known : k_syscalls) {
        program.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, static_cast<unsigned>(known.number), 0, 1));
        program.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF));
    }
    program.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
    return program;
}

Call describe(const seccomp_notif& stopped) {
    constexpr std::array<std::string_view, 5> k_reading = {"open", "read", "list", "stat", "lock"};
    const auto& known = *std::find_if(k_syscalls.begin(), k_syscalls.end(),
                                      [&](const auto& entry) { return entry.number == stopped.data.nr; });
    Call call;
    call.path = path_at(stopped, known.file);
    if (known.target.path != k_none) {
        call.target = path_at(stopped, known.target);
    }
    struct stat status {};
    call.existed = known.file.path == k_none || lstat(call.path.c_str(), &status) == 0;
    call.verb = known.verb == "open" ? verb_of_open(stopped.data.args[2], call.existed) : known.verb;
    call.changes = std::find(k_reading.begin(), k_reading.end(), call.verb) == k_reading.end();
    return call;
}

} // namespace injector
