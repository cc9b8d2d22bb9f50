#include "entry.hpp"

#include "channel.hpp"
#include "identity.hpp"
#include "mirror/util/environment.hpp"
#include "obstacle.hpp"
#include "sockets.hpp"

#include <fmt/core.h>

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

namespace mirror::isolate {
namespace {

void mount_covers(const std::vector<Cover>& covers) {
    // What the host mounts later, such as an automounted folder, still comes in. Nothing goes out.
    require(mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) == 0, "set the mounts apart");
    for (const auto& [source, target] : covers) {
        const auto action = fmt::format("mount over {}", target.string());
        require(mount(source.c_str(), target.c_str(), nullptr, MS_BIND, nullptr) == 0, action);
    }
}

/// False if the Enclosure has given up or died.
bool isolate_self(const Entry& entry, const Channel& channel) {
    const auto capabilities = capabilities_to_keep();
    require(unshare(CLONE_NEWUSER | CLONE_NEWNET | CLONE_NEWNS) == 0, "make the namespaces");
    Message made = {Step::namespaces_made};
    made.files.push_back(util::File::open("/proc/self"));
    channel.send(made);
    if (channel.receive().step != Step::ids_mapped) {
        return false;
    }
    const Message ready = {.step = Step::ready, .files = Sockets::open(entry.proxy_port).into_list()};
    mount_covers(entry.covers);
    keep_capabilities(capabilities);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    channel.send(ready);
    return channel.receive().step == Step::start;
}

/// Returns an errno value.
int become(const util::Strings& program) {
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

} // namespace

util::Strings Entry::to_arguments() const {
    util::Strings arguments = {std::to_string(channel), std::to_string(proxy_port)};
    for (const auto& [source, target] : covers) {
        arguments.insert(arguments.end(), {source.string(), target.string()});
    }
    arguments.emplace_back("--");
    arguments.insert(arguments.end(), program.begin(), program.end());
    return arguments;
}

std::optional<Entry> Entry::from_arguments(const util::Strings& arguments) {
    const auto dashes = std::find(arguments.begin(), arguments.end(), "--");
    const auto before = dashes - arguments.begin();
    if (before < 2 || before % 2 != 0 || arguments.end() - dashes < 2) {
        return std::nullopt;
    }
    const auto descriptor = util::parse_number(arguments[0]);
    const auto port = util::parse_number(arguments[1]);
    if (!descriptor || !port) {
        return std::nullopt;
    }
    Entry entry = {
        static_cast<int>(*descriptor), static_cast<std::uint16_t>(*port), {}, {dashes + 1, arguments.end()}};
    for (auto word = arguments.begin() + 2; word != dashes; word += 2) {
        entry.covers.push_back({word[0], word[1]});
    }
    return entry;
}

void enter(const Entry& entry) {
    fcntl(entry.channel, F_SETFD, FD_CLOEXEC);
    const Channel channel(util::File(entry.channel, "a socket"));
    try {
        if (isolate_self(entry, channel)) {
            channel.send({Step::not_started, become(entry.program)});
        }
    } catch (const Obstacle& obstacle) {
        channel.send({Step::failed, obstacle.code, obstacle.what()});
    }
}

} // namespace mirror::isolate
