#include "daemon/daemon.hpp"
#include "mirror/bundle/import.hpp"
#include "mirror/clientenv/install.hpp"
#include "mirror/util/process.hpp"
#include "mirror/util/signals.hpp"
#include "mirror_tool/command.hpp"
#include "mirror_tool/output.hpp"
#include "mirror_tool/progress_display.hpp"

#include <fmt/core.h>

namespace mirror::tool {
namespace {

/// Runs the command to its end, passing on the signals that it would not get by itself.
int supervise(const util::Command& command, const util::SignalQueue& signals) {
    try {
        util::Process process(command);
        for (;;) {
            const auto signal = signals.wait();
            if (const auto status = process.try_wait()) {
                return *status;
            }
            if (signal.number != SIGCHLD && !signal.from_terminal) {
                process.signal(signal.number);
            }
        }
    } catch (const util::StartError& error) {
        print_message("error: " + util::describe(error));
        return error.status;
    }
}

void report(const std::vector<store::Miss>& misses) {
    std::string text =
        fmt::format("{} not in the mirror:", util::count_of(misses.size(), "download was", "downloads were"));
    for (const auto& miss : misses) {
        text += "\n    " + miss.describe();
    }
    print_message(text +
                  "\n  Add what is needed to the manifest and pack again. `mirror misses` keeps this list.");
}

/// Damage to git objects shows only in the client, as an error that names no remedy.
void look_for_damage(store::Store& store, const util::Strings& bundles, util::Progress& progress) {
    for (const auto& path : bundles) {
        try {
            if (std::filesystem::is_regular_file(path) && bundle::mend_unpacked(store, path, progress)) {
                print_warning(fmt::format(
                    "the unpacked copy of {} was damaged, and is mended; run the command again", path));
            }
        } catch (const util::Error& error) {
            print_warning(util::describe(error)); // The command's own status matters more.
        }
    }
}

class Run : public Command {
public:
    bool runs_a_program() const override { return true; }

    void declare(Syntax& syntax) override {
        syntax.add("BUNDLE", "", m_bundles, "Bundles to serve [the whole store]; the command follows --");
        syntax.add("--snapshot", "NAME", m_snapshots, "Serve this snapshot of the store");
        syntax.add_flag("--strict", m_strict, "Exit 125 if anything was not in the mirror");
        syntax.add_examples({"mirror run jittor-1.3.1.mirror -- ./install.sh",
                             "mirror run --strict -- pip install numpy",
                             "mirror run jittor-1.3.1.mirror -- bash    # a shell that uses the mirror"});
    }

    int run(const Invocation& invocation) override {
        if (invocation.program.empty()) {
            throw util::Error("there is no command to run",
                              "Put it after two dashes: mirror run BUNDLE -- ./install.sh",
                              util::Error::Kind::usage);
        }
        store::Store store(invocation.store_root());
        const auto unpacked_in_use =
            util::FileLock::acquire(store.layout.unpacked_lock(), util::FileLock::Mode::shared);
        daemon::Settings settings = {.listen = {{http::asio::ip::address_v4::loopback(), 0}},
                                     .scope = m_snapshots,
                                     .is_private = true};
        ProgressDisplay progress;
        for (const auto& path : m_bundles) {
            settings.scope.push_back(bundle::unpack(store, path, progress));
        }

        const util::SignalQueue signals({SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2});
        const daemon::Daemon daemon(store, settings);
        const auto folder = daemon.scratch() / "client";
        const auto environment = util::Environment::current();
        const auto setup = clientenv::fit_to_user(
            clientenv::make_setup(daemon.urls().at(0), daemon.authority()), environment);
        clientenv::write_files(setup, folder, environment);
        const int status =
            supervise({invocation.program, clientenv::apply(setup, folder, environment)}, signals);

        const auto misses = daemon.misses();
        if (!misses.empty()) {
            report(misses);
        }
        if (status != 0) {
            look_for_damage(store, m_bundles, progress);
        }
        return m_strict && !misses.empty() ? k_exit_own_failure : status;
    }

private:
    util::Strings m_bundles;
    util::Strings m_snapshots;
    bool m_strict = false;
};

} // namespace

std::unique_ptr<Command> make_run() {
    return std::make_unique<Run>();
}

} // namespace mirror::tool
