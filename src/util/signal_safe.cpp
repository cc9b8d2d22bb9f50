#include "signal_safe.hpp"

#include "mirror/util/text.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <span>

namespace mirror::util {
namespace {

/// Calls `visit` with the folder's descriptor and each name in it.
template <typename Visit>
void for_each_name(int parent, const char* path, Visit visit) {
    const int folder = openat(parent, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0) {
        return;
    }
    alignas(dirent64) std::array<char, 4096> buffer{};
    for (ssize_t size = 0; (size = getdents64(folder, buffer.data(), buffer.size())) > 0;) {
        for (ssize_t offset = 0; offset < size;) {
            const auto* entry = reinterpret_cast<const dirent64*>(buffer.data() + offset);
            if (const std::string_view name = entry->d_name; name != "." && name != "..") {
                visit(folder, entry->d_name);
            }
            offset += entry->d_reclen;
        }
    }
    close(folder);
}

void remove_at(int parent, const char* name) {
    constexpr int k_attempts = 3; // Another thread may still be adding files.
    if (unlinkat(parent, name, 0) == 0) {
        return;
    }
    for (int attempt = 0; attempt < k_attempts; ++attempt) {
        for_each_name(parent, name, remove_at);
        if (unlinkat(parent, name, AT_REMOVEDIR) == 0 || errno != ENOTEMPTY) {
            return;
        }
    }
}

pid_t as_process_id(std::string_view text) {
    return static_cast<pid_t>(parse_number(text).value_or(0));
}

/// 0 if it has gone.
pid_t parent_of(int proc, const char* name) {
    std::array<char, 256> buffer{};
    const int folder = openat(proc, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const int file = openat(folder, "stat", O_RDONLY | O_CLOEXEC);
    const auto size = read(file, buffer.data(), buffer.size());
    close(file);
    close(folder);
    // It reads "ID (PROGRAM) STATE PARENT ...", and the program's name may hold anything.
    const std::string_view line(buffer.data(), size > 0 ? static_cast<std::size_t>(size) : 0);
    const auto fields = cut(line.substr(line.rfind(')') + 1), " ").after;
    return as_process_id(cut(cut(fields, " ").after, " ").before);
}

/// False if /proc is missing, or is that of another PID namespace, whose ids mean other processes here.
bool has_own_proc() {
    std::array<char, 32> buffer{};
    const auto size = readlink("/proc/self", buffer.data(), buffer.size());
    return size > 0 && as_process_id({buffer.data(), static_cast<std::size_t>(size)}) == getpid();
}

/// Each process is stopped as it is added, so that it starts no other unseen.
class Family {
public:
    void add(pid_t id) {
        if (m_count < m_members.size() && !includes(id)) {
            kill(id, SIGSTOP);
            m_members[m_count++] = id;
        }
    }

    void add_descendants() {
        for (std::size_t known = 0; known < m_count;) {
            known = m_count;
            for_each_name(AT_FDCWD, "/proc", [this](int proc, const char* name) {
                if (const auto id = as_process_id(name); id > 0 && includes(parent_of(proc, name))) {
                    add(id);
                }
            });
        }
    }

    void send(int number) const {
        for (const auto id : std::span(m_members.data(), m_count)) {
            kill(id, number);
        }
    }

    /// Drops those that end within a second.
    void await_end() {
        constexpr int k_most_milliseconds = 1000;
        const auto has_ended = [](pid_t id) {
            return waitpid(id, nullptr, WNOHANG) == id || kill(id, 0) != 0;
        };
        for (int waited = 0; m_count > 0 && waited < k_most_milliseconds; ++waited) {
            poll(nullptr, 0, 1);
            auto* const first = m_members.data();
            m_count = static_cast<std::size_t>(std::remove_if(first, first + m_count, has_ended) - first);
        }
    }

private:
    bool includes(pid_t id) const { return std::count(m_members.data(), m_members.data() + m_count, id) > 0; }

    std::array<pid_t, 4096> m_members{};
    std::size_t m_count = 0;
};

} // namespace

void end_families(const std::list<pid_t>& heads) {
    prctl(PR_SET_CHILD_SUBREAPER, 1); // So that grandchildren can be waited for, whatever init does.
    Family family;
    for (const auto id : heads) {
        family.add(id);
    }
    if (has_own_proc()) {
        family.add_descendants();
    }
    family.send(SIGTERM); // On which git removes its lock files.
    family.send(SIGCONT);
    family.await_end();
    family.send(SIGKILL);
    family.await_end();
}

void remove_in_handler(const char* path) {
    remove_at(AT_FDCWD, path);
}

} // namespace mirror::util
