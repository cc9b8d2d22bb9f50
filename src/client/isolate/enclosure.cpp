#include "mirror/client/isolate/enclosure.hpp"

#include "channel.hpp"
#include "entry.hpp"
#include "identity.hpp"
#include "lookout.hpp"
#include "obstacle.hpp"
#include "sweeper.hpp"

#include <fmt/core.h>

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>

namespace mirror::isolate {

struct Enclosure::Parts {
    /// Starts the helper that becomes the program.
    Channel start(const util::Command& command, std::uint16_t proxy_port, const std::vector<Cover>& covers) {
        std::array<int, 2> ends{};
        require(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) == 0, "make a socket");
        Channel channel(util::File(ends[0], "a socket"));
        const util::File inherited(ends[1], "a socket");
        fcntl(inherited.descriptor(), F_SETFD, 0);
        auto arguments = Entry{inherited.descriptor(), proxy_port, covers, command.arguments}.to_arguments();
        arguments.insert(arguments.begin(), {k_own_program, std::string(k_entry_flag)});
        try {
            process.emplace(util::Command{arguments, command.environment});
        } catch (const util::StartError& error) { // Its status would blame the program.
            throw util::Error(fmt::format("cannot isolate the command: {}", error.what()),
                              "Check that /proc is mounted, or leave out --isolate.",
                              util::Error::Kind::local);
        }
        return channel;
    }

    /// Nothing if a signal such as Ctrl-C's ended the helper, which counts as ending the program.
    std::optional<Message> await(const Channel& channel, Step step) {
        auto message = channel.receive();
        if (message.step == step) {
            return message;
        }
        if (message.step == Step::failed) {
            throw Obstacle(message.text, message.code);
        }
        constexpr int k_signalled = 128; // Plus the signal's number.
        const int status = process->wait();
        if (status == k_signalled + SIGSYS) { // A seccomp filter may kill rather than refuse.
            throw Obstacle("make the namespaces", EPERM);
        }
        if (status <= k_signalled) {
            throw util::Error(
                fmt::format("the process that isolates the command ended with status {}", status),
                "Try again, or leave out --isolate.", util::Error::Kind::local);
        }
        return std::nullopt;
    }

    void guide(const Channel& channel, const std::string& program) {
        const auto made = await(channel, Step::namespaces_made);
        if (!made) {
            return;
        }
        const auto& folder = made->files.at(0);
        map_ids(folder);
        const util::File network(openat(folder.descriptor(), "ns/net", O_RDONLY | O_CLOEXEC), "a namespace");
        require(network.descriptor() >= 0, "open the network namespace");
        channel.send({Step::ids_mapped});
        sweeper.emplace(network);

        auto ready = await(channel, Step::ready);
        if (!ready) {
            return;
        }
        sockets = Sockets::from_list(std::move(ready->files));
        doors.proxy.push_back(std::move(sockets.proxy));
        doors.transparent.push_back(std::move(sockets.http));
        doors.transparent.push_back(std::move(sockets.https));
        lookout.emplace(sockets);
        channel.send({Step::start});
        if (const auto last = channel.receive(); last.step == Step::not_started) {
            throw util::StartError(program, last.code);
        }
    }

    std::optional<util::Process> process;
    std::optional<Sweeper> sweeper;
    Doors doors;
    Sockets sockets;
    std::optional<Lookout> lookout;
};

Enclosure::Enclosure(const util::Command& command, std::uint16_t proxy_port, const std::vector<Cover>& covers)
    : m_parts(std::make_unique<Parts>()) {
    try {
        m_parts->guide(m_parts->start(command, proxy_port, covers), command.arguments.at(0));
    } catch (const Obstacle& obstacle) {
        throw obstacle.explained();
    }
}

Enclosure::~Enclosure() = default;

util::Process& Enclosure::process() {
    return *m_parts->process;
}

Doors Enclosure::take_doors() {
    return std::move(m_parts->doors);
}

std::vector<RefusedPort> Enclosure::finish() {
    m_parts->sweeper.reset();
    return m_parts->lookout ? m_parts->lookout->finish() : std::vector<RefusedPort>();
}

void act_if_helper(const util::Strings& arguments) {
    if (arguments.empty() || (arguments[0] != k_entry_flag && arguments[0] != k_sweeper_flag)) {
        return;
    }
    try {
        if (arguments[0] == k_sweeper_flag) {
            sweep();
            _exit(0);
        }
        if (const auto entry = Entry::from_arguments({arguments.begin() + 1, arguments.end()})) {
            enter(*entry);
        }
    } catch (const std::exception& error) {
        fmt::print(stderr, "mirror: error: {}\n", util::describe(error));
    }
    _exit(1);
}

} // namespace mirror::isolate
