#include "mirror/bundle/import.hpp"
#include "mirror/ecosystems/table.hpp"
#include "mirror_tool/command.hpp"
#include "mirror_tool/options.hpp"
#include "mirror_tool/output.hpp"
#include "mirror_tool/snapshot_report.hpp"
#include "mirror_tool/unlisted.hpp"

#include <fmt/core.h>

namespace mirror::tool {
namespace {

bool is_about_index(const store::Clash& clash) {
    const auto url = util::Url::parse_http(clash.what);
    return url && ecosystems::classify(*url).is_index;
}

class Import : public Command {
public:
    void declare(Syntax& syntax) override {
        syntax.details = "A running daemon serves them at once. A snapshot of the same name is replaced.";
        syntax.add("BUNDLE", "", m_bundles, "Bundles to add; one that fails leaves all out",
                   Syntax::Presence::required);
        syntax.add_flag("--replace", m_replace,
                        "Let it change what another snapshot's pinned file or tag answers");
        declare_trust(syntax, m_trusted_keys);
        syntax.examples = {"mirror import jittor-1.3.1.mirror"};
    }

    int run(const Invocation& invocation) override {
        auto store = invocation.open_store();
        ProgressDisplay progress;
        const auto imported = bundle::import_bundles(
            store, m_bundles, load_trusted_keys(m_trusted_keys, store.root()),
            m_replace ? store::OnPinnedClash::replace : store::OnPinnedClash::refuse, progress);

        util::json::array clashes;
        for (const auto& clash : imported.clashes) {
            print_warning(fmt::format("{} differs from that in the snapshot {}; the later import wins",
                                      clash.what, clash.other_snapshot));
            clashes.push_back(util::json::object{
                {"what", clash.what}, {"snapshot", clash.other_snapshot}, {"pinned", clash.pinned}});
        }
        if (std::ranges::any_of(imported.clashes, is_about_index)) {
            auto slots = store.index.slots();
            std::erase_if(slots, store::is_unpacked);
            warn_of_unlisted(store, {}, slots);
        }
        util::json::array snapshots;
        std::string lines;
        for (const auto& snapshot : imported.snapshots) {
            warn_of_credentials(snapshot);
            report_hosts(snapshot);
            auto overview = overview_json(snapshot);
            overview["hosts"] = util::to_json(claimed_hosts(snapshot));
            snapshots.push_back(std::move(overview));
            lines += fmt::format("Imported {}: {}.\n", snapshot.name, describe_contents(snapshot));
        }
        if (invocation.json) {
            print_json({{"snapshots", snapshots}, {"clashes", clashes}});
        } else {
            print_line(lines + "Use it with `mirror run -- COMMAND`, or serve it with `mirror serve`.");
        }
        return k_exit_done;
    }

private:
    util::Strings m_bundles;
    util::Strings m_trusted_keys;
    bool m_replace = false;
};

} // namespace

std::unique_ptr<Command> make_import() {
    return std::make_unique<Import>();
}

} // namespace mirror::tool
