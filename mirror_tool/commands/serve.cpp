#include "daemon/daemon.hpp"
#include "mirror/util/error.hpp"
#include "mirror/util/signals.hpp"
#include "mirror_tool/command.hpp"
#include "mirror_tool/output.hpp"

#include <fmt/core.h>

#include <sys/resource.h>

#include <thread>

namespace mirror::tool {
namespace {

std::vector<util::Network> parse_networks(const util::Strings& texts) {
    std::vector<util::Network> networks;
    for (const auto& text : texts) {
        const auto network = util::Network::parse(text);
        if (!network) {
            throw util::Error(fmt::format("--allow {} is not a range of addresses", text),
                              "Write it as 10.1.0.0/16.", util::Error::Kind::usage);
        }
        networks.push_back(*network);
    }
    return networks;
}

/// Each client takes a descriptor or two, and the usual soft limit is only 1024.
void allow_many_descriptors() {
    if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

void announce(const store::Store& store, const std::vector<util::Url>& urls) {
    bool is_local_only = true;
    for (auto url : urls) {
        print_message(fmt::format("serving {}, offline, on http://{}", store.layout.root().string(),
                                  url.host_and_port()));
        is_local_only &= url.host.starts_with("127.") || url.host == "::1";
        url.host = url.host == "0.0.0.0" || url.host == "::" ? "THIS-MACHINE" : url.host;
        print_message(fmt::format("point a shell at it with: eval \"$(curl -fsS http://{}/env.sh)\"",
                                  url.host_and_port()));
    }
    if (is_local_only) {
        print_message(fmt::format("only this machine can reach it; for the LAN, add --listen 0.0.0.0:{}",
                                  urls.at(0).effective_port()));
    }
}

class Serve : public Command {
public:
    void declare(Syntax& syntax) override {
        m_settings.threads = std::clamp(std::thread::hardware_concurrency(), 2U, 16U);
        syntax.add("--listen", "ADDR:PORT", m_settings.listen, "Where to listen [127.0.0.1:3143]");
        syntax.add_choice("--mode", m_mode, {"offline"}, "Offline opens no connection and looks up no name");
        syntax.add("--snapshot", "NAME", m_settings.scope, "Serve only this snapshot");
        syntax.add_count("--threads", m_settings.threads, "How many I/O threads to run");
        syntax.add("--allow", "CIDR", m_allow, "Serve only these clients [loopback and private ranges]");
        syntax.add_examples({"mirror serve", "mirror serve --listen 0.0.0.0:3143 --allow 10.1.0.0/16"});
    }

    int run(const Invocation& invocation) override {
        if (m_settings.listen.empty()) {
            m_settings.listen = {"127.0.0.1:3143"};
        }
        if (!m_allow.empty()) {
            m_settings.allow = parse_networks(m_allow);
        }
        allow_many_descriptors();
        store::Store store(invocation.store_root());
        const util::SignalQueue signals({SIGTERM, SIGINT});
        const daemon::Daemon daemon(store, m_settings);
        announce(store, daemon.urls());
        signals.wait();
        return k_exit_done;
    }

private:
    daemon::Settings m_settings;
    std::string m_mode = "offline";
    util::Strings m_allow;
};

} // namespace

std::unique_ptr<Command> make_serve() {
    return std::make_unique<Serve>();
}

} // namespace mirror::tool
