#include "mirror/client/isolate/sandbox.hpp"

#include "helpers.hpp"
#include "network.hpp"

#include <fmt/core.h>

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>

namespace mirror::isolate {
namespace {

struct Sysctl {
    const char* name;
    const char* forbidding;
    const char* allowing;
    bool applies_to_root;
};

constexpr std::array k_sysctls = std::to_array<Sysctl>({
    {"user.max_user_namespaces", "0", "10000", true},
    {"user.max_net_namespaces", "0", "10000", true},
    {"user.max_mnt_namespaces", "0", "10000", true},
    {"kernel.unprivileged_userns_clone", "0", "1", false},
    {"kernel.apparmor_restrict_unprivileged_userns", "1", "0", false},
});

std::string remedy_for(int code) {
    for (const auto& setting : k_sysctls) {
        const auto value = util::try_read_file("/proc/sys/" + util::replace_all(setting.name, ".", "/"));
        if (value && util::trim(*value) == setting.forbidding &&
            (setting.applies_to_root || geteuid() != 0)) {
            return fmt::format("{0} is {1}; root can allow them with `sysctl -w {0}={2}`.", setting.name,
                               setting.forbidding, setting.allowing);
        }
    }
    if (code == ENOSPC || code == EUSERS) {
        return "A limit on their number is reached; root can raise the sysctl user.max_user_namespaces.";
    }
    if (prctl(PR_GET_SECCOMP) > 0) {
        return "A seccomp filter is in force, as in most containers; start this one with `--security-opt "
               "seccomp=unconfined --security-opt apparmor=unconfined`.";
    }
    return "A chroot, a security module or a kernel built without them can be the cause; ask the "
           "administrator to allow user namespaces.";
}

/// Tells the user which setting forbids namespaces, if one does, and how to change it.
util::Error explain(const IsolationError& error) {
    const auto cause =
        fmt::format("cannot {}: {}", error.what(), std::generic_category().message(error.code));
    constexpr std::array k_refusals = {EPERM, EACCES, ENOSPC, EUSERS, EINVAL, ENOSYS};
    if (std::ranges::find(k_refusals, error.code) == k_refusals.end()) {
        return util::Error("the command was not run, as it could not be isolated: " + cause,
                           "Mend that, or leave out --isolate.", util::Error::Kind::local);
    }
    return util::Error(
        fmt::format("--isolate needs user namespaces, which this system forbids, so the command was not run "
                    "({})",
                    cause),
        remedy_for(error.code) + " Or leave out --isolate.", util::Error::Kind::local);
}

bool write_setting(const util::File& process_folder, const char* name, std::string_view text) {
    const util::File file(openat(process_folder.descriptor(), name, O_WRONLY | O_CLOEXEC), name);
    return file.descriptor() >= 0 && write(file.descriptor(), text.data(), text.size()) >= 0;
}

/// Maps to itself each id that exists here, which in a container is not every id.
bool map_all(const util::File& process_folder, const char* name) {
    const auto numbers = util::words(util::read_file(util::Path("/proc/self") / name));
    std::string map;
    for (std::size_t i = 0; i + 2 < numbers.size(); i += 3) {
        map += fmt::format("{0} {0} {1}\n", numbers[i], numbers[i + 2]);
    }
    return geteuid() == 0 && write_setting(process_folder, name, map);
}

/// Gives the launcher this process's own ids. Root keeps every user and group, so that it can still use their
/// files and switch to them.
void map_ids(const util::File& process_folder) {
    if (!map_all(process_folder, "uid_map")) {
        require(write_setting(process_folder, "uid_map", fmt::format("{0} {0} 1\n", geteuid())),
                "map the user's id");
    }
    if (!map_all(process_folder, "gid_map")) {
        require(write_setting(process_folder, "setgroups", "deny") &&
                    write_setting(process_folder, "gid_map", fmt::format("{0} {0} 1\n", getegid())),
                "map the group's id");
    }
}

/// Starts the reaper. It empties the network namespace when this object is destroyed or this process dies.
/// A build server left there would have no network, yet programs outside would find and use it.
class Reaper : util::Immovable {
public:
    explicit Reaper(const util::File& network_namespace)
        : m_process({{k_own_program, std::string(k_reaper_flag)}, util::Environment::current()},
                    m_lifeline.reader, network_namespace, util::File::open("/dev/null", O_WRONLY)) {}

    ~Reaper() {
        m_lifeline.writer = {};
        m_process.wait();
    }

private:
    util::Pipe m_lifeline;
    util::Process m_process;
};

} // namespace

struct Sandbox::Parts {
    Channel start_launcher(const util::Command& command, std::uint16_t proxy_port,
                           const std::vector<BindMount>& mounts) {
        std::array<int, 2> ends{};
        require(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) == 0, "make a socket");
        Channel channel(util::File(ends[0], "a socket"));
        const util::File inherited(ends[1], "a socket");
        fcntl(inherited.descriptor(), F_SETFD, 0);
        const auto arguments =
            launcher_command(inherited.descriptor(), proxy_port, mounts, command.arguments);
        try {
            process.emplace(util::Command{arguments, command.environment});
        } catch (const util::StartError& error) { // Its exit status would wrongly blame the program.
            throw util::Error(fmt::format("cannot isolate the command: {}", error.what()),
                              "Check that /proc is mounted, or leave out --isolate.",
                              util::Error::Kind::local);
        }
        return channel;
    }

    /// Returns nothing if a signal, such as Ctrl-C, killed the launcher. That counts as killing the program.
    std::optional<Message> await(const Channel& channel, Step step) {
        auto message = channel.receive();
        if (message.step == step) {
            return message;
        }
        if (message.step == Step::failed) {
            throw IsolationError(message.text, message.code);
        }
        constexpr int k_signalled = 128; // Plus the signal's number.
        const int status = process->wait();
        if (status == k_signalled + SIGSYS) { // A seccomp filter may kill rather than refuse.
            throw IsolationError("make the namespaces", EPERM);
        }
        if (status <= k_signalled) {
            throw util::Error(
                fmt::format("the process that isolates the command ended with status {}", status),
                "Try again, or leave out --isolate.", util::Error::Kind::local);
        }
        return std::nullopt;
    }

    void handshake(const Channel& channel, const std::string& program) {
        const auto made = await(channel, Step::namespaces_made);
        if (!made) {
            return;
        }
        const auto& folder = made->files.at(0);
        map_ids(folder);
        const util::File network(openat(folder.descriptor(), "ns/net", O_RDONLY | O_CLOEXEC), "a namespace");
        require(network.descriptor() >= 0, "open the network namespace");
        channel.send({Step::ids_mapped});
        reaper.emplace(network);

        auto ready = await(channel, Step::ready);
        if (!ready) {
            return;
        }
        sockets = Sockets::from_list(std::move(ready->files));
        listeners.proxy.push_back(std::move(sockets.proxy));
        listeners.transparent.push_back(std::move(sockets.http));
        listeners.transparent.push_back(std::move(sockets.https));
        monitor.emplace(sockets);
        channel.send({Step::start});
        if (const auto last = channel.receive(); last.step == Step::not_started) {
            throw util::StartError(program, last.code);
        }
    }

    std::optional<util::Process> process;
    std::optional<Reaper> reaper;
    Listeners listeners;
    Sockets sockets;
    std::optional<NetworkMonitor> monitor;
};

Sandbox::Sandbox(const util::Command& command, std::uint16_t proxy_port, const std::vector<BindMount>& mounts)
    : m_parts(std::make_unique<Parts>()) {
    try {
        m_parts->handshake(m_parts->start_launcher(command, proxy_port, mounts), command.arguments.at(0));
    } catch (const IsolationError& error) {
        throw explain(error);
    }
}

Sandbox::~Sandbox() = default;

util::Process& Sandbox::process() {
    return *m_parts->process;
}

Listeners Sandbox::take_listeners() {
    return std::move(m_parts->listeners);
}

std::vector<RefusedPort> Sandbox::finish() {
    m_parts->reaper.reset();
    return m_parts->monitor ? m_parts->monitor->finish() : std::vector<RefusedPort>();
}

} // namespace mirror::isolate
