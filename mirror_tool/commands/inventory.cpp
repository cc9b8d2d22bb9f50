#include "mirror/bundle/inventory.hpp"
#include "mirror/store/bucket/snapshots.hpp"
#include "mirror/util/folder.hpp"
#include "mirror/util/json.hpp"
#include "mirror_tool/bucket_option.hpp"
#include "mirror_tool/command.hpp"
#include "mirror_tool/output.hpp"
#include "mirror_tool/progress_display.hpp"

#include <fmt/core.h>

namespace mirror::tool {
namespace {

class Inventory : public Command {
public:
    void declare(Syntax& syntax) override {
        syntax.details =
            "It reads every byte, and leaves off what is damaged, so that the next delta mends it.";
        syntax.add("-o,--output", "FILE", m_output, "Where to write it; - for standard output",
                   Syntax::Presence::required);
        m_bucket.declare(syntax);
        syntax.examples = {"mirror inventory -o have.json", "mirror pack frame.toml --since have.json"};
    }

    int run(const Invocation& invocation) override {
        util::AtomicFile output(m_output);
        Location location(invocation, m_bucket);
        auto& store = location.synced_store();
        for (const auto& name : location.replica ? store.index.slots() : util::Strings()) {
            bucket::read_small_files(*location.replica, store.index.get(name), bucket::SmallFiles::check);
        }
        ProgressDisplay progress;
        const auto inventory = bundle::take_inventory(store, progress);
        output.file().write(bundle::serialize(inventory));
        output.commit();

        if (inventory.snapshots.empty()) {
            print_warning(
                "the store has no snapshots. A bundle that was only run is not listed: import it, or "
                "give --since the bundle itself.");
        }
        if (util::is_standard_output(m_output)) {
            return k_exit_done;
        }
        if (invocation.json) {
            print_json({{"inventory", m_output},
                        {"counts", util::json::object{{"snapshots", inventory.snapshots.size()},
                                                      {"repositories", inventory.repositories.size()},
                                                      {"files", inventory.files.size()},
                                                      {"partial", inventory.partial.size()}}}});
        } else {
            print_line(fmt::format(
                "Wrote {}: {}, {}.\nCarry it to the connected machine, and pack with --since {}", m_output,
                util::count_of(inventory.repositories.size(), "repository", "repositories"),
                util::count_of(inventory.files.size(), "file") +
                    (inventory.partial.empty() ? ""
                                               : fmt::format(", and {} in part", inventory.partial.size())),
                util::shell_quote(util::Path(m_output).filename().string())));
        }
        return k_exit_done;
    }

private:
    std::string m_output;
    BucketOption m_bucket;
};

} // namespace

std::unique_ptr<Command> make_inventory() {
    return std::make_unique<Inventory>();
}

} // namespace mirror::tool
