#include "mirror/client/env/apt_lists.hpp"
#include "mirror/serve/record/pinned_manifest.hpp"
#include "mirror/serve/record/recording.hpp"
#include "mirror/util/folder.hpp"
#include "mirror_tool/bundle_output.hpp"
#include "mirror_tool/child.hpp"
#include "mirror_tool/output.hpp"
#include "mirror_tool/progress_display.hpp"
#include "mirror_tool/recorded_manifest.hpp"
#include "mirror_tool/replacement.hpp"

#include <fmt/core.h>

namespace mirror::tool {
namespace {

using namespace std::chrono_literals;

constexpr const char* k_default_name = "recorded";

bool is_interruption(int status) {
    return status == k_exit_signalled + SIGINT || status == k_exit_signalled + SIGTERM ||
           status == k_exit_signalled + SIGHUP;
}

void finish_downloads(record::Recording& recording, const util::SignalQueue& signals) {
    bool is_announced = false;
    recording.finish_downloads([&] {
        if (!std::exchange(is_announced, true)) {
            print_message(
                "finishing the files of which the command read only a part; Ctrl-C leaves them out");
        }
        return signals.wait_for(0ms).value_or(SIGCHLD) == SIGCHLD;
    });
}

class Record : public Command {
public:
    void declare(Syntax& syntax) override {
        syntax.runs_a_program = true;
        syntax.details = "A manifest of what was fetched appears beside it. It exits as the command did.";
        m_output.declare(syntax, Syntax::Presence::required);
        syntax.add_flag("--fresh-home", m_child.fresh_home,
                        "Give the command an empty home folder, so that no cache hides a download");
        syntax.examples = {"mirror record -o install.mirror --fresh-home -- ./install.sh",
                           "mirror record -o torch.mirror --fresh-home -- pip download torch"};
    }

    int run(const Invocation& invocation) override {
        require_program(invocation, "mirror record -o FILE -- ./install.sh");
        const auto path = m_output.path_for(k_default_name);
        if (util::is_standard_output(path)) {
            throw usage_error("standard output is the command's, so the bundle cannot go there",
                              "Give -o a file.");
        }
        m_output.open(k_default_name);
        auto store = invocation.open_store();
        ProgressDisplay downloads(ProgressDisplay::Style::lines); // The terminal is the command's.
        record::Recording recording(store, downloads);
        // A client that has seen the real hub may remember its offer of Xet, and so go round the recording.
        m_child.setup.needs_xet = m_child.fresh_home;
        const int status = run_recorded(invocation, store, recording);
        if (is_interruption(status)) {
            print_message("interrupted, so no bundle is written");
            return status;
        }

        ProgressDisplay progress;
        model::Snapshot snapshot;
        snapshot.name = util::as_plain_name(path.stem().string());
        // Leave out the program's arguments, which may hold a password.
        snapshot.description =
            "Recorded from " + util::as_plain_name(util::Path(invocation.program[0]).filename().string());
        snapshot.created = util::timestamp();
        recording.finish(snapshot, progress);
        const bool is_complete = warn_of_gaps(snapshot, status);
        if (status != 0 && snapshot.files.empty() && snapshot.repositories.empty()) {
            return status;
        }
        const auto replaced = store::find_replaced(store, snapshot.name);
        store::warn_of_pinned(recording.commit(snapshot), progress);
        report_replacement(replaced, snapshot, Stream::errors);
        m_output.write_stored(store, snapshot, progress);
        write_recorded_manifest(snapshot, path);
        m_output.report(invocation.json ? BundleOutput::Report::json : BundleOutput::Report::to_errors);
        return status == 0 && !is_complete ? k_exit_own_failure : status;
    }

private:
    int run_recorded(const Invocation& invocation, store::Store& store, record::Recording& recording) const {
        auto settings = private_daemon_settings();
        settings.make_mode = [&](auto& server, auto handlers) {
            return recording.make_mode(server, std::move(handlers));
        };
        const auto signals = hold_child_signals();
        daemon::Daemon daemon(store, settings);
        const int status = run_child(invocation, daemon, m_child, signals).status;
        if (!is_interruption(status)) {
            complete_apt(invocation, daemon, recording, signals);
        }
        recording.stop_fetching();
        if (!is_interruption(status)) {
            finish_downloads(recording, signals);
        }
        return status;
    }

    void complete_apt(Invocation invocation, daemon::Daemon& daemon, record::Recording& recording,
                      const util::SignalQueue& signals) const {
        const auto asked = recording.asked_by(env::k_apt_agent);
        if (asked.empty()) {
            return;
        }
        print_warning("apt does not download packages that are installed here, so those are not recorded; an "
                      "[[apt]] entry packs them all");
        invocation.program = env::command_for_whole_apt_lists(asked, daemon.scratch() / "apt");
        if (!invocation.program.empty() &&
            run_child(invocation, daemon, {.setup = m_child.setup}, signals).status != 0) {
            print_warning(
                "some of apt's indexes could not be recorded, so `apt-get update` may fail in a replay");
        }
    }

    /// Warns of anything that may make a replay fail. Returns false if a download could not be recorded.
    bool warn_of_gaps(model::Snapshot& snapshot, int status) const {
        bool is_complete = true;
        for (const auto& omission : snapshot.omissions) {
            if (omission.optional) {
                print_warning(fmt::format("{}: {}", omission.what, omission.reason));
            } else {
                print_error(fmt::format("not recorded: {}: {}", omission.what, omission.reason));
            }
            is_complete &= omission.optional;
        }
        for (const auto& file : snapshot.files) {
            if (record::is_unexpected_page(file)) {
                print_warning(file.urls.at(0) +
                              " is a web page; if you expected a file, the site may want a login");
            }
        }
        const bool is_empty = snapshot.files.empty() && snapshot.repositories.empty();
        if (status != 0) {
            print_warning(fmt::format("the command exited with {}, so {}", status,
                                      is_empty ? "no bundle is written"
                                               : "the bundle has only what it fetched until then"));
            snapshot.omissions.push_back(
                {"what the command had yet to fetch", fmt::format("it exited with {}", status), false});
        } else if (is_empty) {
            print_warning("the command fetched nothing through the proxy, so the bundle is empty");
        }
        if (!m_child.fresh_home && (status == 0 || !is_empty)) {
            print_warning("what the command found in the caches of your home folder is not recorded; "
                          "--fresh-home hides them");
        }
        return is_complete;
    }

    BundleOutput m_output;
    ChildOptions m_child = {.setup = {.is_recording = true, .proxies_ftp = false}};
};

} // namespace

std::unique_ptr<Command> make_record() {
    return std::make_unique<Record>();
}

} // namespace mirror::tool
