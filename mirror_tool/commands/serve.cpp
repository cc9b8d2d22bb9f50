#include "daemon/daemon.hpp"
#include "mirror/util/error.hpp"
#include "mirror_tool/command.hpp"
#include "mirror_tool/options.hpp"
#include "mirror_tool/output.hpp"
#include "mirror_tool/own_address.hpp"

#include <fmt/core.h>

#include <sys/resource.h>

namespace mirror::tool {
namespace {

/// Each client takes a descriptor or two, and the usual soft limit is only 1024.
void allow_many_descriptors() {
    if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

store::Store open_store(const Invocation& invocation, const daemon::Settings& settings) {
    if (!invocation.store_option.empty() || settings.store.empty()) {
        return invocation.open_store();
    }
    try {
        return {settings.store, warn_of};
    } catch (const util::Error& error) {
        throw error.about(settings.store_where);
    }
}

std::unique_ptr<bucket::Replica> open_replica(const store::Store& home, const daemon::Settings& settings) {
    if (settings.bucket.empty()) {
        return nullptr;
    }
    try {
        return std::make_unique<bucket::Replica>(home, settings.bucket, bucket::Replica::Role::daemon,
                                                 warn_of);
    } catch (const util::Error& error) {
        throw error.about(settings.bucket_where);
    }
}

void announce(store::Store& store, const daemon::Settings& settings, daemon::Daemon& daemon) {
    const auto say = [&](const std::string& message) {
        settings.log_style == daemon::Log::Style::json ? daemon.note(message) : print_message(message);
    };
    if (!settings.bucket.empty() && std::ranges::any_of(store.index.slots(), store::is_named)) {
        say("the store's own snapshots are not served; `mirror push` copies them to the bucket");
    }
    const auto source = settings.bucket.empty() ? store.root().string() : settings.bucket;
    bool is_local_only = true;
    for (auto url : daemon.urls()) {
        say(fmt::format("serving {}, {}, on http://{}",
                        settings.bundles.empty() ? source : util::join(settings.bundles, ", "),
                        settings.is_caching ? "as a cache" : "offline", url.host_and_port()));
        is_local_only &= url.host.starts_with("127.") || url.host == "::1";
        url.host = url.host == "0.0.0.0" || url.host == "::" ? own_address(url.host == "::") : url.host;
        say(fmt::format("point a shell at it with: eval \"$(curl -fsS {}http://{}/env.sh)\"",
                        settings.users ? "-u NAME " : "", url.host_and_port()));
        say(fmt::format("its dashboard is http://{}/", url.host_and_port()));
    }
    if (is_local_only) {
        say(fmt::format("only this machine can reach it; for the LAN, add --listen 0.0.0.0:{}",
                        daemon.urls().at(0).effective_port()));
    }
}

class Serve : public Command {
public:
    void declare(Syntax& syntax) override {
        syntax.add("--config", "FILE", m_config,
                   "A TOML file with a key for each flag; flags win. SIGHUP reads it again");
        for (const auto& option : daemon::options()) {
            syntax.add(std::string("--") + option.name, option.value_name, m_flags[option.name], option.help);
        }
        syntax.unexpected_remedy =
            "It serves the store. `mirror import BUNDLE` puts a bundle there, "
            "--snapshot NAME serves one alone, and --bundle FILE serves a bundle where it lies.";
        for (const auto* flag : {"--port", "-p", "--host", "--bind"}) {
            syntax.missing_flag_remedies[flag] =
                "Write --listen 127.0.0.1:PORT for this machine, or --listen 0.0.0.0:PORT for the whole LAN.";
        }
        syntax.missing_flag_remedies["--cache"] = "Write --mode cache. --store DIR says where the cache "
                                                  "lies, and --max-size SIZE how large it grows.";
        syntax.missing_flag_remedies["--offline"] = "Leave it out, since --mode offline is the default.";
        syntax.has_json_flag = false;
        syntax.examples = {"mirror serve", "mirror serve --bundle /media/usb/model.mirror",
                           "mirror serve --mode cache --listen 0.0.0.0:3143 --max-size 500GiB",
                           "mirror serve --bucket s3://lab/mirror --max-size 2TiB",
                           "mirror serve --config /etc/mirror/mirror.toml"};
    }

    int run(const Invocation& invocation) override {
        const daemon::ServiceManager manager(util::Environment::current());
        auto sockets = manager.take_sockets();
        auto settings = daemon::read_settings(m_config, m_flags);
        allow_many_descriptors();
        auto home = open_store(invocation, settings);
        const auto replica = open_replica(home, settings);
        auto& store = replica ? replica->store() : home;
        store.index.require_readable_if_small();
        open_bundles(store, home.root(), settings);
        const util::SignalQueue signals({SIGTERM, SIGINT, SIGHUP});
        daemon::Daemon daemon(home, settings, std::move(sockets), replica.get());
        announce(home, settings, daemon);
        settings.in_place.reset(); // A reload can then close them.
        daemon.serve_until_stopped(signals, manager, [&] {
            auto next = daemon::read_settings(m_config, m_flags);
            open_bundles(store, home.root(), next);
            return next;
        });
        return k_exit_done;
    }

private:
    std::string m_config;
    daemon::Flags m_flags;
};

} // namespace

std::unique_ptr<Command> make_serve() {
    return std::make_unique<Serve>();
}

} // namespace mirror::tool
