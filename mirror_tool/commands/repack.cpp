#include "mirror/util/folder.hpp"
#include "mirror/util/memory.hpp"
#include "mirror_tool/command.hpp"
#include "mirror_tool/pack_input.hpp"
#include "mirror_tool/progress_display.hpp"
#include "mirror_tool/replacement.hpp"
#include "mirror_tool/snapshot_report.hpp"

#include <fmt/core.h>

namespace mirror::tool {
namespace {

std::vector<util::Path> manifests_in(const util::Path& folder) {
    if (!fs::is_directory(folder)) {
        throw usage_error(fmt::format("{} is not a folder", folder.string()),
                          "Name the folder that the manifests are in, or give one to `mirror pack`.");
    }
    auto files = util::entries_of(folder);
    std::erase_if(files, [](const util::Path& file) { // Editors leave hidden files.
        std::error_code unreachable;
        return file.extension() != ".toml" || file.filename().string().starts_with('.') ||
               fs::is_directory(file, unreachable);
    });
    return files;
}

class Repack : public Command {
public:
    void declare(Syntax& syntax) override {
        syntax.details =
            "It writes no bundle. A manifest that fails keeps its old snapshot and does not stop the "
            "others, but the exit status is 1.";
        syntax.add("FOLDER", "", m_folder, "Each NAME.toml directly in it becomes a snapshot",
                   Syntax::Presence::required);
        syntax.complete_with(Argument::Completion::folders);
        m_input.declare_machine(syntax);
        syntax.examples = {"mirror repack /etc/mirror/manifests --store /var/lib/mirror"};
    }

    int run(const Invocation& invocation) override {
        util::share_one_heap();
        m_input.apply_flags();
        const auto files = manifests_in(m_folder);
        if (files.empty()) {
            print_message(fmt::format("there are no manifests in {}", m_folder));
        }
        util::json::array snapshots;
        util::Strings failed;
        for (const auto& file : files) {
            try {
                snapshots.push_back(overview_json(repack(file, invocation)));
            } catch (const std::exception& error) {
                print_error(fmt::format("{} is not packed: {}", file.string(), util::describe(error)));
                failed.push_back(file.string());
            }
        }
        if (!failed.empty()) {
            throw util::Error(fmt::format("{} of {} failed:{}", failed.size(),
                                          util::count_of(files.size(), "manifest"),
                                          util::list_briefly(failed)),
                              "The causes are above. Their earlier snapshots are still served.");
        }
        if (invocation.json) {
            print_json({{"snapshots", snapshots}});
        }
        return k_exit_done;
    }

private:
    model::Snapshot repack(const util::Path& file, const Invocation& invocation) {
        auto manifest = m_input.load({file.string()});
        if (const auto [first, is_new] = m_files_by_name.emplace(manifest.name, file); !is_new) {
            throw util::Error(
                fmt::format("{} makes the snapshot {} too", first->second.string(), manifest.name),
                "Give one of them another \"name\".");
        }
        auto store = invocation.open_store();
        const auto replaced = store::find_replaced(store, manifest.name);
        auto options = m_input.options;
        options.require_space = [&](std::uint64_t needed, std::uint64_t /*total*/) {
            util::require_space(store.root(), needed, "what is to be downloaded",
                                "Free some space there; `mirror gc` may help.");
        };
        ProgressDisplay progress;
        auto snapshot = pack::make_snapshot(store, std::move(manifest), options, progress);
        warn_of_credentials(snapshot);
        if (!invocation.json) {
            print_line(fmt::format("Packed {}: {}.", snapshot.name, describe_contents(snapshot)));
        }
        report_replacement(replaced, snapshot, report_stream(invocation.json));
        return snapshot;
    }

    std::string m_folder;
    PackInput m_input;
    std::map<std::string, util::Path> m_files_by_name;
};

} // namespace

std::unique_ptr<Command> make_repack() {
    return std::make_unique<Repack>();
}

} // namespace mirror::tool
