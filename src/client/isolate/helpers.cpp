#include "helpers.hpp"

#include "mirror/util/environment.hpp"
#include "mirror/util/error.hpp"
#include "mirror/util/folder.hpp"
#include "network.hpp"

#include <fmt/core.h>

#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <thread>

namespace mirror::isolate {
namespace {

constexpr std::size_t k_max_files = 8;

struct Packet {
    Step step;
    int code;
    std::array<char, 1024> text;
};

/// Room for one packet and its descriptors.
struct PacketBuffer {
    PacketBuffer() {
        header.msg_iov = &content;
        header.msg_iovlen = 1;
        header.msg_control = control.data();
        header.msg_controllen = control.size();
    }

    Packet packet{};
    iovec content{&packet, sizeof(packet)};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(k_max_files * sizeof(int))> control{};
    msghdr header{};
};

using CapabilitySets = std::array<__user_cap_data_struct, 2>;

/// The program's capabilities, as a mask. Only root keeps any: those of its present ones that concern files
/// and users. Call this before entering the namespace, which grants them all.
std::uint64_t capabilities_to_keep() {
    if (geteuid() != 0) {
        return 0;
    }
    __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    CapabilitySets sets{};
    require(syscall(SYS_capget, &header, sets.data()) == 0, "read the capabilities");
    std::uint64_t wanted = 0;
    for (const int capability :
         {CAP_CHOWN, CAP_DAC_OVERRIDE, CAP_DAC_READ_SEARCH, CAP_FOWNER, CAP_FSETID, CAP_KILL, CAP_SETGID,
          CAP_SETUID, CAP_SETPCAP, CAP_NET_BIND_SERVICE, CAP_SYS_CHROOT, CAP_SETFCAP}) {
        wanted |= 1ULL << capability;
    }
    return wanted & sets[0].permitted;
}

/// Permanently drops every capability that is not in `kept`.
void keep_capabilities(std::uint64_t kept) {
    // On exec, root regains every capability in the bounding set.
    for (unsigned long number = 0; number < 64 && prctl(PR_CAPBSET_READ, number) >= 0; ++number) {
        require((kept >> number & 1U) != 0 || prctl(PR_CAPBSET_DROP, number) == 0, "give up a capability");
    }
    __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    CapabilitySets sets{};
    sets[0].effective = sets[0].permitted = static_cast<std::uint32_t>(kept);
    require(syscall(SYS_capset, &header, sets.data()) == 0, "give up the capabilities");
}

struct LaunchOptions {
    int channel;
    std::uint16_t proxy_port;
    std::vector<BindMount> mounts;
    util::Strings program;
};

/// Parses what follows the flag in `launcher_command`.
std::optional<LaunchOptions> parse_launcher_arguments(const util::Strings& arguments) {
    const auto dashes = std::ranges::find(arguments, "--");
    const auto before = dashes - arguments.begin();
    if (before < 2 || before % 2 != 0 || arguments.end() - dashes < 2) {
        return std::nullopt;
    }
    const auto descriptor = util::parse_number(arguments[0]);
    const auto port = util::parse_number(arguments[1]);
    if (!descriptor || !port) {
        return std::nullopt;
    }
    LaunchOptions options = {
        static_cast<int>(*descriptor), static_cast<std::uint16_t>(*port), {}, {dashes + 1, arguments.end()}};
    for (auto word = arguments.begin() + 2; word != dashes; word += 2) {
        options.mounts.push_back({word[0], word[1]});
    }
    return options;
}

void bind_mount_all(const std::vector<BindMount>& mounts) {
    // The host's later mounts, such as automounted folders, still appear here. Ours do not reach the host.
    require(mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) == 0, "set the mounts apart");
    for (const auto& [source, target] : mounts) {
        const auto action = fmt::format("mount over {}", target.string());
        require(mount(source.c_str(), target.c_str(), nullptr, MS_BIND, nullptr) == 0, action);
    }
}

/// False if the Sandbox has given up or died.
bool isolate_self(const LaunchOptions& options, const Channel& channel) {
    const auto capabilities = capabilities_to_keep();
    require(unshare(CLONE_NEWUSER | CLONE_NEWNET | CLONE_NEWNS) == 0, "make the namespaces");
    Message made = {Step::namespaces_made};
    made.files.push_back(util::File::open("/proc/self"));
    channel.send(made);
    if (channel.receive().step != Step::ids_mapped) {
        return false;
    }
    const Message ready = {.step = Step::ready, .files = open_sockets(options.proxy_port)};
    bind_mount_all(options.mounts);
    keep_capabilities(capabilities);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    channel.send(ready);
    return channel.receive().step == Step::start;
}

/// Returns only on failure, with the errno value.
int execute(const util::Strings& program) {
    const auto path = util::Environment::current().find_program(program.at(0));
    if (!path) {
        return ENOENT;
    }
    std::vector<char*> arguments;
    for (const auto& word : program) {
        arguments.push_back(const_cast<char*>(word.c_str()));
    }
    arguments.push_back(nullptr);
    std::signal(SIGPIPE, SIG_DFL);
    std::signal(SIGXFSZ, SIG_DFL);
    execvp(path->c_str(), arguments.data());
    return errno;
}

/// Returns only if the program was not started.
void run_launcher(const LaunchOptions& options) {
    fcntl(options.channel, F_SETFD, FD_CLOEXEC);
    const Channel channel(util::File(options.channel, "a socket"));
    try {
        if (isolate_self(options, channel)) {
            channel.send({Step::not_started, execute(options.program)});
        }
    } catch (const IsolationError& error) {
        channel.send({Step::failed, error.code, error.what()});
    }
}

using namespace std::chrono_literals;

bool is_in(const struct stat& network, const util::Path& process_folder) {
    struct stat own {};
    return stat((process_folder / "ns/net").c_str(), &own) == 0 && own.st_dev == network.st_dev &&
           own.st_ino == network.st_ino;
}

/// Signals every process in the namespace. Returns false if there is none.
bool signal_all(const struct stat& network, int number) {
    bool found = false;
    for (const auto& folder : util::entries_of("/proc")) {
        if (const auto id = util::parse_number(folder.filename().string()); id && is_in(network, folder)) {
            found |= kill(static_cast<pid_t>(*id), number) == 0;
        }
    }
    return found;
}

/// Repeats the signal until the namespace is empty. Returns false on a timeout.
bool signal_until_empty(const struct stat& network, int number, std::chrono::milliseconds timeout) {
    const auto deadline = std::chrono::steady_clock::now() + timeout;
    while (signal_all(network, number)) {
        if (std::chrono::steady_clock::now() > deadline) {
            return false;
        }
        std::this_thread::sleep_for(20ms);
    }
    return true;
}

/// Standard output is the network namespace, and standard input is a pipe that closes when it is time to act.
void run_reaper() {
    // The reaper must survive any signal that kills the job.
    setsid();
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, nullptr);

    // The open descriptor keeps the namespace's inode from being reused. A /proc that belongs to
    // another PID namespace would give the wrong ids.
    const auto network = util::File(dup(STDOUT_FILENO), "the namespace").status();
    if (is_in(network, "/proc/self") || fs::read_symlink("/proc/self") != std::to_string(getpid())) {
        return;
    }
    util::File(STDIN_FILENO, "the lifeline").copy_to([](std::string_view) {});

    // Some processes are about to exit anyway, such as tee at the end of a pipe.
    if (signal_until_empty(network, 0, 500ms)) {
        return;
    }
    signal_all(network, SIGTERM);
    if (!signal_until_empty(network, 0, 2s)) {
        signal_until_empty(network, SIGKILL, 2s);
    }
}

} // namespace

void Channel::send(const Message& message) const {
    PacketBuffer buffer;
    buffer.packet.step = message.step;
    buffer.packet.code = message.code;
    message.text.copy(buffer.packet.text.data(), buffer.packet.text.size() - 1);

    std::array<int, k_max_files> descriptors{};
    for (std::size_t i = 0; i < message.files.size(); ++i) {
        descriptors.at(i) = message.files[i].descriptor();
    }
    const auto size = message.files.size() * sizeof(int);
    auto* rights = reinterpret_cast<cmsghdr*>(buffer.control.data());
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(size);
    std::memcpy(CMSG_DATA(rights), descriptors.data(), size);
    buffer.header.msg_controllen = size == 0 ? 0 : CMSG_SPACE(size);
    if (sendmsg(m_socket.descriptor(), &buffer.header, MSG_NOSIGNAL) < 0 && errno != EPIPE &&
        errno != ECONNRESET) {
        util::throw_system_error("write to the process that isolates the command");
    }
}

Message Channel::receive() const {
    PacketBuffer buffer;
    ssize_t size = 0;
    do {
        size = recvmsg(m_socket.descriptor(), &buffer.header, MSG_CMSG_CLOEXEC);
    } while (size < 0 && errno == EINTR);
    if (size < 0 && errno != ECONNRESET) {
        util::throw_system_error("read from the process that isolates the command");
    }
    if (size <= 0) {
        return {};
    }
    buffer.packet.text.back() = '\0';
    Message message = {buffer.packet.step, buffer.packet.code, buffer.packet.text.data()};
    if (auto* rights = CMSG_FIRSTHDR(&buffer.header)) {
        for (std::size_t offset = 0; CMSG_LEN(offset) < rights->cmsg_len; offset += sizeof(int)) {
            int descriptor = -1;
            std::memcpy(&descriptor, CMSG_DATA(rights) + offset, sizeof(int));
            message.files.emplace_back(descriptor, "a descriptor from the command's namespaces");
        }
    }
    if ((buffer.header.msg_flags & MSG_CTRUNC) != 0) {
        util::throw_system_error("take the command's sockets", EMFILE);
    }
    return message;
}

util::Strings launcher_command(int channel, std::uint16_t proxy_port, const std::vector<BindMount>& mounts,
                               const util::Strings& program) {
    util::Strings arguments = {k_own_program, k_launcher_flag, std::to_string(channel),
                               std::to_string(proxy_port)};
    for (const auto& [source, target] : mounts) {
        arguments.insert(arguments.end(), {source.string(), target.string()});
    }
    arguments.emplace_back("--");
    arguments.insert(arguments.end(), program.begin(), program.end());
    return arguments;
}

void act_if_helper(const util::Strings& arguments) {
    if (arguments.empty() || (arguments[0] != k_launcher_flag && arguments[0] != k_reaper_flag)) {
        return;
    }
    try {
        if (arguments[0] == k_reaper_flag) {
            run_reaper();
            _exit(0);
        }
        if (const auto options = parse_launcher_arguments({arguments.begin() + 1, arguments.end()})) {
            run_launcher(*options);
        }
    } catch (const std::exception& error) {
        fmt::print(stderr, "mirror: error: {}\n", util::describe(error));
    }
    _exit(1);
}

} // namespace mirror::isolate
