#include "mirror/bundle/import.hpp"
#include "mirror/ecosystems/table.hpp"
#include "mirror_tool/bucket_option.hpp"
#include "mirror_tool/command.hpp"
#include "mirror_tool/options.hpp"
#include "mirror_tool/output.hpp"
#include "mirror_tool/progress_display.hpp"
#include "mirror_tool/replacement.hpp"
#include "mirror_tool/snapshot_report.hpp"
#include "mirror_tool/unlisted.hpp"

#include <fmt/core.h>

namespace mirror::tool {
namespace {

bool is_about_index(const store::Clash& clash) {
    const auto url = util::Url::parse_http(clash.what);
    return url && ecosystems::classify(*url).is_index;
}

void warn_of_losses(const bundle::Salvaged& salvage) {
    if (!salvage.problem.empty()) {
        print_warning(salvage.problem);
    }
    util::Strings lines;
    std::uint64_t bytes = 0;
    for (const auto& loss : salvage.losses) {
        lines.push_back(fmt::format("{} of {}: {}", util::human_size(loss.bytes), loss.url, loss.problem));
        bytes += loss.bytes;
    }
    if (!lines.empty()) {
        print_warning(fmt::format("{} has lost {}:{}", salvage.bundle, util::human_size(bytes),
                                  util::list_briefly(lines)));
    }
}

util::json::object salvage_json(const bundle::Salvaged& salvage) {
    util::json::array losses;
    for (const auto& loss : salvage.losses) {
        losses.push_back(
            util::json::object{{"url", loss.url}, {"problem", loss.problem}, {"size", loss.bytes}});
    }
    return {{"bundle", salvage.bundle},
            {"name", salvage.name},
            {"problem", salvage.problem},
            {"files", salvage.files},
            {"repositories", salvage.repositories},
            {"lost", std::move(losses)}};
}

const char* next_step(const std::vector<bundle::Salvaged>& salvaged) {
    if (salvaged.empty()) {
        return "Use it with `mirror run -- COMMAND`, or serve it with `mirror serve`.";
    }
    return std::ranges::all_of(salvaged, &bundle::Salvaged::is_complete)
               ? "No content is missing now, so run `mirror import` again without --salvage."
               : "Carry back what `mirror inventory -o FILE` writes. With `--since FILE`, "
                 "pack or export then sends only the rest.";
}

class Import : public Command {
public:
    void declare(Syntax& syntax) override {
        syntax.details = "A running daemon serves them at once. A snapshot of the same name is replaced.";
        syntax.add("BUNDLE", "", m_bundles, "Bundles to add; one that fails leaves all out",
                   Syntax::Presence::required);
        syntax.add_flag("--replace", m_replace,
                        "Let it change what another snapshot's pinned file or tag answers");
        syntax.add_flag("--salvage", m_salvage,
                        "Keep what is intact of a damaged bundle, for `inventory` to list, and exit 3");
        declare_trust(syntax, m_trusted_keys);
        m_bucket.declare(syntax);
        syntax.examples = {"mirror import jittor-1.3.1.mirror",
                           "mirror import --salvage /media/usb/model.mirror"};
    }

    int run(const Invocation& invocation) override {
        if (m_salvage && !m_bucket.url().empty()) {
            throw usage_error(
                "a bucket takes only whole snapshots, so --salvage cannot go with one",
                "Salvage and complete it in a store, with --bucket '', and then run `mirror push NAME`.");
        }
        Location location(invocation, m_bucket);
        auto& store = location.home;
        ProgressDisplay progress;
        const auto trust = load_trusted_keys(m_trusted_keys, store.root());
        const auto policy = m_replace ? store::OnPinnedClash::replace : store::OnPinnedClash::refuse;
        bundle::Imported imported;
        std::vector<bundle::Salvaged> salvaged;
        if (m_salvage) {
            salvaged = bundle::salvage_bundles(store, m_bundles, trust, policy, imported, progress);
        } else if (location.replica) {
            imported = bundle::import_bundles(*location.replica, m_bundles, trust, policy, progress);
        } else {
            imported = bundle::import_bundles(store, m_bundles, trust, policy, progress);
        }

        util::json::array clashes;
        util::Strings warnings;
        for (const auto& clash : imported.clashes) {
            warnings.push_back(fmt::format("{} differs from that in the snapshot {}; the later import wins",
                                           clash.what, clash.other_snapshot));
            clashes.push_back(util::json::object{
                {"what", clash.what}, {"snapshot", clash.other_snapshot}, {"pinned", clash.pinned}});
        }
        progress.warn_briefly(warnings);
        if (std::ranges::any_of(imported.clashes, is_about_index)) {
            auto& all = location.synced_store();
            auto slots = all.index.slots();
            std::erase_if(slots, std::not_fn(store::is_named));
            warn_of_unlisted(all, {}, slots);
        }
        util::json::array snapshots;
        std::string lines;
        for (const auto& snapshot : imported.snapshots) {
            warn_of_credentials(snapshot);
            report_hosts(snapshot);
            report_replacement(imported.replaced[snapshot.name], snapshot, report_stream(invocation.json));
            auto overview = overview_json(snapshot);
            overview["hosts"] = util::to_json(claimed_hosts(snapshot));
            snapshots.push_back(std::move(overview));
            lines += fmt::format("Imported {}: {}.\n", snapshot.name, describe_contents(snapshot));
        }
        util::json::array salvages;
        for (const auto& salvage : salvaged) {
            warn_of_losses(salvage);
            salvages.push_back(salvage_json(salvage));
            lines += fmt::format(
                "Salvaged what is intact of {2}, with {0} and {1} whole, and added no snapshot.\n",
                util::count_of(salvage.files, "file"),
                util::count_of(salvage.repositories, "repository", "repositories"), salvage.name);
        }
        if (invocation.json) {
            print_json({{"snapshots", snapshots}, {"clashes", clashes}, {"salvaged", salvages}});
        } else {
            print_line(lines + (location.replica ? "Each daemon on the bucket serves it within 10 seconds."
                                                 : next_step(salvaged)));
        }
        return salvaged.empty() ? k_exit_done : k_exit_incomplete;
    }

private:
    util::Strings m_bundles;
    util::Strings m_trusted_keys;
    BucketOption m_bucket;
    bool m_replace = false;
    bool m_salvage = false;
};

} // namespace

std::unique_ptr<Command> make_import() {
    return std::make_unique<Import>();
}

} // namespace mirror::tool
